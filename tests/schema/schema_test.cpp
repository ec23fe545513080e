// Holds configs/schema.json and the docs to the key table.

#include <fstream>

#include "core/src/config/keys.hpp"
#include "core/src/support/files.hpp"
#include "tests/schema/generate.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

using detail::Json;

TEST(Schema, TheFileIsUpToDate) {
  const std::string text = generate_schema().dump(2) + "\n";
  if (std::getenv("MATCHSTICK_WRITE_SCHEMA") != nullptr) {
    std::ofstream("configs/schema.json") << text;
  }
  EXPECT_TRUE(detail::read_file("configs/schema.json") == text)
      << "Write it again with: MATCHSTICK_WRITE_SCHEMA=1 ctest --preset tests -R Schema";
}

TEST(Schema, EveryKeyAndTypeHasADescription) {
  const Json values = generate_schema().flatten();
  for (const auto& entry : values.items()) EXPECT_NE(entry.value(), "") << entry.key();
}

TEST(Schema, TheParserTakesItsDefaultsChoicesAndExamplesForData) {
  const auto settings_with = [](const std::string& key, const Json& value) {
    const Json config{{"data", {{"train", "rows.csv"}, {key, value}}}, {"schedule", "constant"}};
    return settings_json(detail::read_settings(config.dump(), "."));
  };
  const Json keys = generate_schema().at("properties").at("data").at("properties");
  ASSERT_TRUE(keys.contains("delimiter"));
  for (const auto& item : keys.items()) {
    const std::string& key = item.key();
    const Json& rules = item.value();
    SCOPED_TRACE(key);
    for (const char* list : {"enum", "examples"}) {
      for (const Json& value : rules.value(list, Json())) {
        const std::string written = settings_with(key, value);
        EXPECT_EQ(settings_json(detail::read_settings(written, ".")), written);
      }
    }
    if (rules.contains("default")) {
      EXPECT_EQ(settings_with(key, rules["default"]), settings_with(key, nullptr));
    }
  }
}

TEST(Schema, TheDocsNameEveryKey) {
  const std::string page = detail::read_file("docs/config.md");
  for (const detail::ConfigKey& key : detail::config_keys()) {
    const std::string name(key.name());
    EXPECT_TRUE(page.find("`" + name + "`") != std::string::npos) << key.path;
  }
}

}  // namespace
}  // namespace matchstick::test
