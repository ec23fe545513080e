// Holds configs/schema.json to the parser.

#include <fstream>

#include "core/src/config/data_json.hpp"
#include "core/src/support/files.hpp"
#include "tests/schema/generate.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

using detail::Json;
using testing::UnorderedElementsAreArray;
using Words = std::vector<std::string>;

Words keys_of(const Json& schema) {
  Words keys;
  for (const auto& key : schema.at("properties").items()) keys.push_back(key.key());
  return keys;
}

/// What the parser offers in place of a config's unknown word.
Words offered_for(const Json& config) {
  std::string message;
  try {
    Config::parse(config.dump());
  } catch (const InputError& error) {
    message = error.what();
  }
  constexpr std::string_view lead = "choose from ";
  Words words;
  if (const std::size_t at = message.find(lead); at != std::string::npos) {
    std::istringstream list(message.substr(at + lead.size()) + ",");
    for (std::string word; list >> word;) words.push_back(word.substr(0, word.size() - 1));
  }
  return words;
}

TEST(Schema, TheFileIsUpToDate) {
  const std::string text = generate_schema().dump(2) + "\n";
  if (std::getenv("MATCHSTICK_WRITE_SCHEMA") != nullptr)
    std::ofstream("configs/schema.json") << text;
  EXPECT_TRUE(detail::read_file("configs/schema.json") == text)
      << "Write it again with: MATCHSTICK_WRITE_SCHEMA=1 ctest --preset tests -R Schema";
}

TEST(Schema, TheOutlineHasTheParsersKeys) {
  const Json schema = generate_schema();
  const Json& definitions = schema.at("definitions");
  Words blocks = offered_for({{"unheard_of", 1}});

  EXPECT_THAT(keys_of(schema), UnorderedElementsAreArray(blocks));
  EXPECT_THAT(keys_of(definitions.at("model")),
              UnorderedElementsAreArray(offered_for({{"model", {{"unheard_of", 1}}}})));
  EXPECT_THAT(keys_of(definitions.at("source")),
              UnorderedElementsAreArray(offered_for({{"data", {{"train", {{"unheard_of", 1}}}}}})));
  Words data = detail::data_keys();
  data.insert(data.end(), detail::dialect_keys().begin(), detail::dialect_keys().end());
  EXPECT_THAT(keys_of(definitions.at("data")), UnorderedElementsAreArray(data));
}

TEST(Schema, TheOutlineHasTheParsersValuesForData) {
  const auto settings_with = [](const std::string& key, const Json& value) {
    const Json block{{"train", "rows.csv"}, {key, value}};
    return detail::data_json(detail::read_data({block, "data"}, "."));
  };
  const Json keys = generate_schema().at("definitions").at("data").at("properties");
  for (const auto& item : keys.items()) {
    const std::string& key = item.key();
    const Json& rules = item.value();
    SCOPED_TRACE(key);
    for (const char* list : {"enum", "examples"}) {
      for (const Json& value : rules.value(list, Json()))
        EXPECT_NO_THROW(settings_with(key, value));
    }
    if (rules.contains("default")) {
      EXPECT_EQ(settings_with(key, rules["default"]), settings_with(key, nullptr));
    }
    for (const std::string& choice : offered_for({{"data", {{key, "unheard_of"}}}})) {
      EXPECT_EQ(std::ranges::count(rules.at("enum"), Json(choice)), 1) << choice;
    }
  }
}

}  // namespace
}  // namespace matchstick::test
