// Prediction from a program's own rows.

#include <cerrno>
#include <cstdlib>

#include "core/src/model/predictor.hpp"
#include "tests/support/support.hpp"

namespace {
thread_local long allocations = 0;
}

// Each way into glibc's allocator is counted, which takes in `new` and the buffers.
#ifndef MATCHSTICK_SANITIZED
extern "C" {
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);
void* malloc(std::size_t size) noexcept { return ++allocations, __libc_malloc(size); }
void* calloc(std::size_t count, std::size_t size) noexcept {
  return ++allocations, __libc_calloc(count, size);
}
void* realloc(void* old, std::size_t size) noexcept {
  return ++allocations, __libc_realloc(old, size);
}
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return ++allocations, __libc_memalign(alignment, size);
}
int posix_memalign(void** memory, std::size_t alignment, std::size_t size) noexcept {
  return (*memory = aligned_alloc(alignment, size)) != nullptr ? 0 : ENOMEM;
}
}
#endif

namespace matchstick::test {
namespace {

using Names = std::vector<std::string>;
using Cells = std::vector<Cell>;

/// It takes a number "size", a category "colour" and a date "day".
constexpr const char* table_model = "tests/fixtures/table-v1.safetensors";

Model trained_on(const std::string& table, const std::string& more_data = "") {
  const Folder folder;
  folder.write("t.csv", table);
  Trainer trainer(Config::parse(R"({"training": {"epochs": 2, "device": "cpu"}, "data": {)" +
                                    more_data +
                                    R"("train": "t.csv", "target": "y", "validation": 0}})",
                                folder.path()));
  trainer.fit();
  return trainer.model();
}

SUITE_ON_DEVICES(NamedRows);

// The values are those that the command must give for these rows.
TEST_P(NamedRows, PredictAsATableDoes) {
  const Model model = Model::load(table_model, device());
  const Cells rows{"2024-01-09", "red",  "a", 2.5,  //
                   "2024-03-01", Cell(), "b", NAN,  //
                   "",           "pink", 3,   "40"};
  std::vector<double> values(3);
  model.predict(Names{"day", " Colour", "other", "size"}, rows, {values.data(), 3, 1});
  EXPECT_TRUE(close(values, {164.74895, 121.81357, 132.05863}, 1e-6, 0));
  EXPECT_NEAR(model.predict({{"size", 2.5}, {"colour", " red "}, {"day", 19'731}})[0], 164.74895,
              2e-4);
  EXPECT_NEAR(model.predict(model.input_names(), Cells{"NA", "?", "2024/03/01"})[0], 121.81357,
              2e-4);
}

TEST_P(NamedRows, ManyRowsKeepTheirOrder) {
  const Model model = Model::load("tests/fixtures/model-v1.safetensors", device());
  const std::vector<double> numbers = random_values(1'400, 1, 0, 30);
  const Cells cells(numbers.begin(), numbers.end());
  const ConstView swapped = ConstView(numbers.data(), 700, 2).slice_columns(1, 2, -1);
  const std::vector<float> all = model.predict(Names{"width", "length"}, cells);
  EXPECT_EQ(all, model.predict(swapped));
  EXPECT_EQ(model.classify(Names{"width", "length"}, cells), model.classify(swapped));
  EXPECT_NEAR(all.back(), model.predict(swapped.slice_rows(699, 1)).back(), 1e-6);
}

TEST(Cells, WhatCouldBeMisreadIsRefused) {
  const Model model = Model::load(table_model);
  const Cells row{1, "red", "2024-01-09"};
  const std::vector<float> expected = model.predict(model.input_names(), row);
  EXPECT_REJECTS(model.predict(Names{"size", "color", "day"}, row),
                 R"("colour" is not among the columns; did you mean "color"?)");
  EXPECT_REJECTS(model.predict({{"size", 1}, {"colour", "red"}}), R"("day" is not among)");
  EXPECT_REJECTS(model.predict({{"size", 1}, {"colour", "red"}, {"day", 1}, {"size", 2}}),
                 R"(more than one column could be "size")");
  EXPECT_REJECTS(model.predict(model.input_names(), Cells{1, "red"}), "2 values aren't whole rows");
  EXPECT_REJECTS(model.predict(Names(), row), "no column is named");
  const auto second_row = [&](const Cells& cells) {
    Cells both = row;
    both.insert(both.end(), cells.begin(), cells.end());
    model.predict(model.input_names(), both);
  };
  EXPECT_REJECTS(second_row({"4O", "red", 1}), R"(row 1, column "size": "4O" is not a number)");
  EXPECT_REJECTS(second_row({1, 0, 1}),
                 R"(column "colour": has the number 0, but the model takes)");
  EXPECT_REJECTS(second_row({1, "\xff", 1}), R"(row 1, column "colour": )");
  EXPECT_REJECTS(second_row({1, "red", "09/01/2024"}), "is not a date such as 2024-01-31");
  EXPECT_REJECTS(second_row({INFINITY, "red", 1}), "inf is not a finite number");
  EXPECT_REJECTS(model.categories("color"), R"(did you mean "colour"?)");
  EXPECT_THAT(model.categories("colour"), testing::Contains("red"));
  EXPECT_EQ(model.predict(model.input_names(), row), expected);
}

TEST(Cells, NamesCategoriesAndGapsAreReadAsInTraining) {
  const Model model = trained_on("x,X,code,y\n1,5,007,a\n2,3,caf\u00e9,b\n-99.9,4,TRUE,a\n",
                                 R"("categorical": ["code"], "missing": [-99.9], )");
  const auto with = [&](const Cell& x, const Cell& code) {
    return model.predict({{"X", 4}, {"code", code}, {"x", x}});
  };
  EXPECT_EQ(with(1, 7), model.predict(std::vector{1.0F, 4.0F, 7.0F}));
  EXPECT_EQ(with(1, 7), with(1, "7.0"));
  EXPECT_EQ(with(1, "caf\u00e9"), with(1, "cafe\u0301"));
  EXPECT_EQ(with(1, "true"), with(1, "True"));
  for (const char* seen : {"007", "caf\u00e9", "true"}) EXPECT_NE(with(1, seen), with(1, "new"));
  for (const Cell& gap : Cells{-99.9, -99.9F, "-99.90"}) EXPECT_EQ(with(gap, 7), with(Cell(), 7));
  EXPECT_REJECTS(model.predict({{"x", 1}, {"code", 7}}), "differ only in case");
}

TEST(Cells, AFloat32MatchesTheCategoryThatItStandsFor) {
  const Model model = trained_on("dose,y\n0.1,a\n0.2,b\n", R"("categorical": ["dose"], )");
  EXPECT_EQ(model.predict(std::vector{0.1F}), model.predict({{"dose", "0.1"}}));
  EXPECT_NE(model.predict(std::vector{0.1F}), model.predict({{"dose", "0.3"}}));
}

TEST(Prediction, AnEnsembleOfTwinsScoresAsOneOfThem) {
  detail::ModelData model = detail::load_model("tests/fixtures/model-v1.safetensors");
  const std::vector<double> inputs = random_values(600, 1, 0, 30);
  const std::vector<double> labels(300, 3);
  const detail::Samples samples{detail::table_of({inputs.data(), 300, 2}, "inputs"),
                                detail::table_of({labels.data(), 300, 1}, "labels")};
  const auto loss = [&] {
    return detail::Predictor(model, {}).score(model.preprocessor.encode(samples)).loss;
  };
  const double alone = loss();
  model.members.push_back(model.members[0]);
  EXPECT_NEAR(loss(), alone, 1e-6);
}

TEST(Prediction, AllocatesNothingAfterTheFirstCall) {
#ifdef MATCHSTICK_SANITIZED
  GTEST_SKIP() << "the sanitizer has the allocator";
#endif
  const auto count_in = [](const auto& call) {
    const long at_first = allocations;
    call();
    const long before = allocations;
    for (int i = 0; i < 3; ++i) call();
    const long after = allocations;
    EXPECT_GT(before, at_first) << "the count is blind";
    return after - before;
  };
  const Problem problem(Task::classification, 40, 16, 4);
  const Config config = Config::parse(R"({"model": {"layers": [{"type": "dense", "units": 64},
      "relu", {"type": "dense", "units": 64}, "relu", "dense"]}, "training": {"device": "cpu"}})");
  const Model tiny = Trainer(config, problem.data()).model();
  std::array<float, 4> out{};
  const ConstView row = problem.inputs.view().slice_rows(0, 1);
  EXPECT_EQ(count_in([&] { tiny.predict(row, {out.data(), 1, 4}); }), 0);

  detail::ModelData pair = detail::load_model(table_model);
  pair.members.push_back(pair.members[0]);
  const Model ensemble = Model::load(Folder().write("pair", model_bytes(pair)));
  const Names names{"day", "size", "colour"};
  const Cells cells{"2024-01-09", 2.5, "red"};
  EXPECT_EQ(count_in([&] { ensemble.predict(names, cells, {out.data(), 1, 1}); }), 0);
  EXPECT_NEAR(out[0], 164.74895, 2e-4);
}

}  // namespace
}  // namespace matchstick::test
