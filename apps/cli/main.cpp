#include <CLI/CLI.hpp>
#include <cstdio>

#include "apps/cli/commands.hpp"
#include "apps/cli/output.hpp"

namespace {

using matchstick::cli::Arguments;
using Command = int (*)(const Arguments&);

constexpr int failed = 1;
constexpr int bad_input = 2;

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", "matchstick " + std::string(matchstick::version()));
    app_.require_subcommand(0, 1);
    app_.footer(
        "Examples:\n"
        "  matchstick train configs/digits.json\n"
        "  matchstick evaluate runs/digits data/digits/test.csv\n"
        "  matchstick predict runs/digits data/digits/test.csv --output predictions.csv\n"
        "  matchstick gradcheck configs/digits.json\n\n"
        "Exit status: 0 done, 1 failed while running, 2 bad usage, config or data.");

    CLI::App* train = add("train", matchstick::cli::train, "Train a network from a JSON config",
                          "configs/digits.json --set training.epochs=5 --output runs/quick");
    add_config(train);
    train->add_option("--output", arguments_.output, "The run folder (default: runs/<name>)");
    train->add_flag("--overwrite", arguments_.overwrite, "Replace a run that is in the folder");
    train->add_flag("--json", arguments_.json, "Print the summary alone, as JSON");

    CLI::App* predict =
        add("predict", matchstick::cli::predict, "Write a model's predictions as CSV",
            "runs/digits data/digits/test.csv --output predictions.csv");
    add_model_and_data(predict);
    predict->add_option("--output", arguments_.output, "The file (default: standard output)");

    CLI::App* evaluate =
        add("evaluate", matchstick::cli::evaluate, "Score a model on labelled data",
            "runs/digits data/digits/test.csv --json");
    add_model_and_data(evaluate);
    evaluate->add_option("TARGETS", arguments_.targets, "The targets, if DATA doesn't hold them");
    evaluate->add_flag("--json", arguments_.json, "Print the scores as JSON");

    add_config(add("gradcheck", matchstick::cli::gradcheck,
                   "Compare a config's gradients with central differences",
                   "configs/digits.json --device cpu"));
  }

  int run(int count, char** words) {
    try {
      app_.parse(count, words);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : bad_input;
    }
    if (command_ != nullptr) return command_(arguments_);
    matchstick::cli::tell(app_.help());
    return bad_input;
  }

 private:
  CLI::App* add(const std::string& name, Command command, const std::string& purpose,
                const std::string& example) {
    CLI::App* app = app_.add_subcommand(name, purpose);
    app->footer("Example:\n  matchstick " + name + " " + example);
    app->callback([this, command] { command_ = command; });
    app->add_option("--device", arguments_.device, "auto, cpu, cuda or cuda:N");
    app->add_option("--set", arguments_.changes, "Change a config key; may be repeated")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
    return app;
  }

  void add_config(CLI::App* app) {
    app->add_option("CONFIG", arguments_.config, "A JSON config")->required();
  }

  void add_model_and_data(CLI::App* app) {
    app->add_option("MODEL", arguments_.model, "A run folder or its model.safetensors")->required();
    app->add_option("DATA", arguments_.data, "A CSV, NPY or IDX file")->required();
  }

  CLI::App app_{"Matchstick trains small dense neural networks on a GPU or a CPU.", "matchstick"};
  Arguments arguments_;
  Command command_ = nullptr;
};

int report(const char* message, int status) {
  std::fprintf(stderr, "error: %s\n", message);
  return status;
}

}  // namespace

int main(int count, char** words) {
  try {
    return Parser().run(count, words);
  } catch (const matchstick::InputError& error) {
    return report(error.what(), bad_input);
  } catch (const std::bad_alloc&) {
    return report("out of memory", failed);
  } catch (const std::exception& error) {
    return report(error.what(), failed);
  }
}
