// The rules that follow from the table of config keys.

#include "core/src/config/keys.hpp"
#include "tests/support/runs.hpp"

namespace matchstick::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

detail::Settings settings_with(const std::vector<std::string>& changes) {
  return detail::read_settings(
      detail::changed_config(R"({"data": {"train": "a.csv"}})", ".", changes));
}

TEST(ConfigKeys, APathMatchesAKeyOnlyAsAWhole) {
  const auto key_of = [](const char* path) { return detail::enclosing_key(path)->path; };
  EXPECT_EQ(key_of("training.device"), "training.device");
  EXPECT_EQ(key_of("training.device_memory"), "training.device_memory");
  EXPECT_EQ(key_of("training.device_count"), "training");
  EXPECT_EQ(key_of("model.layers[0].units"), "model.layers");
  EXPECT_EQ(detail::enclosing_key("sweeper"), nullptr);
}

TEST(ConfigKeys, AResumeMayChangeJustTheKeysThatTheTableAllows) {
  const auto forbidden = [](const std::string& change) {
    return detail::forbidden_changes(settings_json(settings_with({})),
                                     settings_json(settings_with({change})));
  };
  for (const char* change :
       {"training.device=cpu", "training.device_memory=1", "training.patience=3",
        "training.threads=3", "data.train=b.csv", "data.delimiter=;"}) {
    EXPECT_THAT(forbidden(change), IsEmpty()) << change;
  }
  EXPECT_THAT(forbidden("data.validation=0.2"),
              ElementsAre("data.validation was 0.15 and is now 0.2"));
  EXPECT_THAT(forbidden("data.split_seed=1"), ElementsAre("data.split_seed was 0 and is now 1"));
  EXPECT_THAT(forbidden("training.shuffle=false"), ElementsAre(HasSubstr("training.shuffle")));
}

TEST(ConfigKeys, ASavedConfigThatLacksANewerKeyHasItsDefault) {
  const std::string now = settings_json(settings_with({}));
  detail::Json older = detail::parse_json(now);
  ASSERT_EQ(older["training"].erase("shuffle") + older["data"].erase("split"), 2);
  EXPECT_THAT(detail::forbidden_changes(older.dump(), now), IsEmpty());
}

TEST(ConfigKeys, CandidatesShareWhatTheirKeysAllow) {
  const auto shares = [](const std::string& change) {
    const detail::Settings plain = settings_with({});
    const detail::Settings changed = settings_with({change});
    return std::pair(data_signature(plain) == data_signature(changed),
                     group_signature(plain) == group_signature(changed));
  };
  EXPECT_THAT(shares("optimizer.learning_rate=1"), Pair(true, true));
  EXPECT_THAT(shares("training.seed=1"), Pair(true, true));
  EXPECT_THAT(shares("optimizer.beta1=0.5"), Pair(true, false));
  EXPECT_THAT(shares("training.ensemble=2"), Pair(false, false));
  EXPECT_THAT(shares("data.missing=-1"), Pair(false, false));
}

TEST(ConfigKeys, SetTakesAnyLabel) {
  const detail::DataSettings data =
      settings_with({"data.label_map.yes.=yes", "data.label_map.a[1]=b", "data.label_map.low=<=5",
                     R"(data.label_map."<=5."=<=5)", "data.class_weights.0.5=3"})
          .data;
  EXPECT_THAT(data.label_map, ElementsAre(Pair("<=5.", "<=5"), Pair("a[1]", "b"),
                                          Pair("low", "<=5"), Pair("yes.", "yes")));
  EXPECT_THAT(data.class_weights, ElementsAre(Pair("0.5", 3)));
  EXPECT_THAT(detail::read_settings(Config().set("data.label_map.a=b.", "c")).data.label_map,
              ElementsAre(Pair("a=b.", "c")));
}

TEST(ConfigKeys, AnIndexTooLargeToCountIsNoItem) {
  EXPECT_REJECTS(busy_config().set("model.layers[99999999999999999999]", "relu"), "has no item");
}

TEST(ConfigKeys, ATrainersConfigKeepsTheDialectOfTheDataBlock) {
  const Problem problem(Task::regression, 20, 2, 1);
  const Config config = busy_config().set("data.missing", "-999").set("data.delimiter", "tab");
  const detail::Dialect dialect =
      detail::read_settings(Trainer(config, problem.data()).config()).data.dialect;
  EXPECT_THAT(dialect.missing, testing::Optional(ElementsAre("-999")));
  EXPECT_EQ(dialect.delimiter, '\t');
}

TEST(ConfigKeys, ASourcesAutoStillOverridesTheDataBlockWhenWritten) {
  const std::string text =
      settings_json(settings_with({"data.header=false", "data.train.header=auto"}));
  const detail::DataSettings data = detail::read_settings(text, ".").data;
  EXPECT_EQ(data.dialect.header, false);
  EXPECT_EQ(data.train.value().dialect.header, std::nullopt);
}

TEST(ConfigKeys, TextAfterANulIsNotIgnored) {
  EXPECT_REJECTS(Config::parse(std::string("{}\0{}", 5)), "byte 3 is NUL");
}

}  // namespace
}  // namespace matchstick::test
