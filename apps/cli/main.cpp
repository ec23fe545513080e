#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>

#include "apps/cli/commands.hpp"
#include "apps/cli/job.hpp"
#include "apps/cli/output.hpp"

namespace {

using matchstick::cli::Arguments;
using Command = int (*)(const Arguments&);

constexpr int failed = 1;
constexpr int bad_input = 2;
constexpr const char* data_help = "A table of text, an NPY or IDX file, or - for standard input";

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", "matchstick " + std::string(matchstick::version()));
    app_.require_subcommand(0, 1);
    app_.footer(
        "Examples:\n"
        "  matchstick inspect data/penguins.csv\n"
        "  matchstick train data/penguins.csv --target species\n"
        "  matchstick train configs/digits.json\n"
        "  matchstick evaluate runs/digits data/digits/test.csv\n"
        "  matchstick predict runs/digits data/digits/test.csv --output predictions.csv\n"
        "  matchstick gradcheck configs/digits.json\n\n"
        "Exit status: 0 done, 1 failed while running, 2 bad usage, config or data, "
        "130 interrupted.");

    add_training_options(add("train", matchstick::cli::train,
                             "Train a network from a table or a JSON config",
                             "data/penguins.csv --target species --epochs 50 --output runs/quick"));
    add_training_options(add("sweep", matchstick::cli::sweep,
                             "Train each candidate of a config's sweep, and keep the best",
                             "configs/diabetes-sweep.json"));

    CLI::App* predict =
        add("predict", matchstick::cli::predict, "Write a model's predictions as CSV, TSV or NPY",
            "runs/digits data/digits/test.csv --output predictions.csv");
    add_model_and_data(predict);
    predict->add_option("--output", arguments_.output,
                        "FILE.csv, FILE.tsv or FILE.npy (default: CSV on standard output)");
    add_repeated(predict, "--keep", arguments_.keep, "COLUMN",
                 "Copy a column of DATA to the output");
    predict
        ->add_option("--interval", arguments_.interval,
                     "Add bounds that hold a regression's target this often, such as 0.9")
        ->type_name("LEVEL");

    CLI::App* evaluate =
        add("evaluate", matchstick::cli::evaluate, "Score a model on labelled data",
            "runs/digits data/digits/test.csv --json");
    add_model_and_data(evaluate);
    evaluate->add_option("TARGETS", arguments_.targets, "The targets, if DATA doesn't hold them");
    evaluate->add_flag("--json", arguments_.json, "Print the scores as JSON");

    CLI::App* explain =
        add("explain", matchstick::cli::explain, "Say which columns move a model's predictions",
            "runs/diabetes data/diabetes/test.csv");
    add_model_and_data(explain);
    explain->add_flag("--rows", arguments_.rows,
                      "Print each column's share in each prediction, as CSV");
    explain->add_flag("--json", arguments_.json, "Print JSON");

    CLI::App* inspect =
        add("inspect", matchstick::cli::inspect, "Describe a table's columns, and suggest a config",
            "data/penguins.csv");
    inspect->add_option("FILE", arguments_.data, data_help)->required();
    add_columns(inspect);

    CLI::App* exporter =
        add("export", matchstick::cli::export_model, "Write a model as ONNX or as a C++ header",
            "runs/digits --output digits.onnx");
    exporter->remove_option(exporter->get_option("--set"));
    add_model(exporter);
    exporter->add_option("--output", arguments_.output, "FILE.onnx or FILE.hpp")->required();

    add_config(add("gradcheck", matchstick::cli::gradcheck,
                   "Compare a config's gradients with central differences",
                   "configs/digits.json --device cpu"));
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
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
    add_repeated(app, "--set", arguments_.changes, "KEY=VALUE", "Change a config key");
    return app;
  }

  static void add_repeated(CLI::App* app, const std::string& flag, std::vector<std::string>& values,
                           const std::string& value_name, const std::string& purpose) {
    app->add_option(flag, values, purpose + "; may be repeated")
        ->type_name(value_name)
        ->allow_extra_args(false);
  }

  void add_columns(CLI::App* app) {
    add_repeated(app, "--target", arguments_.target, "COLUMN", "The column to predict");
    add_repeated(app, "--ignore", arguments_.ignore, "COLUMN", "A column to leave out");
    app->add_option("--group", arguments_.group,
                    "Keep rows that share this column's value on one side of the split")
        ->type_name("COLUMN");
  }

  void add_device(CLI::App* app) {
    app->add_option("--device", arguments_.device, "auto, cpu, cuda or cuda:N");
  }

  void add_config(CLI::App* app) {
    app->add_option("CONFIG", arguments_.config, "A JSON config, or a table with --target")
        ->required();
    add_columns(app);
    add_device(app);
  }

  void add_training_options(CLI::App* app) {
    add_config(app);
    app->add_option("--test", arguments_.test, "A table to score once, at the end")
        ->type_name("FILE");
    app->add_option("--epochs", arguments_.epochs, "The number of passes over the data")
        ->type_name("N");
    app->add_option("--ensemble", arguments_.ensemble, "The number of networks to average")
        ->type_name("N");
    app->add_option("--output", arguments_.output, "The run folder (default: runs/<name>)");
    app->add_flag("--overwrite", arguments_.overwrite, "Replace a run that is in the folder");
    app->add_flag("--resume", arguments_.resume, "Continue from the folder's checkpoint")
        ->excludes("--overwrite");
    app->add_flag("--json", arguments_.json, "Print the summary alone, as JSON");
  }

  void add_model(CLI::App* app) {
    app->add_option("MODEL", arguments_.model, "A run folder or its model.safetensors")->required();
  }

  void add_model_and_data(CLI::App* app) {
    add_model(app);
    app->add_option("DATA", arguments_.data, data_help)->required();
    add_device(app);
  }

  CLI::App app_{"Matchstick trains small dense neural networks on a GPU or a CPU.", "matchstick"};
  Arguments arguments_;
  Command command_ = nullptr;
};

int print_error(const char* message, int status) {
  std::fprintf(stderr, "error: %s\n", message);
  return status;
}

int run_command(int argc, char** argv) {
  try {
    return Parser().run(argc, argv);
  } catch (const matchstick::InputError& error) {
    return print_error(error.what(), bad_input);
  } catch (const std::bad_alloc&) {
    return print_error("out of memory", failed);
  } catch (const std::exception& error) {
    return print_error(error.what(), failed);
  }
}

}  // namespace

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit then gives an error, as a full disk does.
  const int status = run_command(argc, argv);
  matchstick::cli::leave_job(status);
  return status;
}
