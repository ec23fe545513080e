find_package(nlohmann_json 3.10 REQUIRED)

add_library(matchstick_core STATIC
  src/config/config.cpp
  src/config/data_json.cpp
  src/config/defaults.cpp
  src/config/json.cpp
  src/config/settings.cpp
  src/config/sweep.cpp
  src/data/arrays.cpp
  src/data/cells.cpp
  src/data/census.cpp
  src/data/csv.cpp
  src/data/head.cpp
  src/data/matching.cpp
  src/data/oddities.cpp
  src/data/preprocessor.cpp
  src/data/profile.cpp
  src/data/records.cpp
  src/data/row_encoder.cpp
  src/data/sources.cpp
  src/data/split.cpp
  src/data/table.cpp
  src/data/table_reader.cpp
  src/files.cpp
  src/mapped_file.cpp
  src/matchstick.cpp
  src/model/evaluator.cpp
  src/model/metrics.cpp
  src/model/model.cpp
  src/model/model_file.cpp
  src/model/predictions.cpp
  src/model/predictor.cpp
  src/model/preprocessor_json.cpp
  src/model/safetensors.cpp
  src/model/sealed_file.cpp
  src/model/summary_json.cpp
  src/report/markup.cpp
  src/report/report.cpp
  src/report/trials.cpp
  src/training/checkpoint.cpp
  src/training/engine.cpp
  src/training/epochs.cpp
  src/training/feed.cpp
  src/training/fit.cpp
  src/training/fused_engine.cpp
  src/training/groups.cpp
  src/training/hardware.cpp
  src/training/identity.cpp
  src/training/layered_engine.cpp
  src/training/learner.cpp
  src/training/ledger.cpp
  src/training/memory.cpp
  src/training/optimizer.cpp
  src/training/outcome.cpp
  src/training/plan.cpp
  src/training/run.cpp
  src/training/run_folder.cpp
  src/training/scaling.cpp
  src/training/schedule.cpp
  src/training/standings.cpp
  src/training/targets.cpp
  src/training/task.cpp
  src/training/trainer.cpp)
matchstick_own_target(matchstick_core)
matchstick_public_headers(matchstick_core)
target_link_libraries(matchstick_core
  PUBLIC matchstick_layers
  PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> ZLIB::ZLIB matchstick::libcsv
          matchstick::libutf8proc)
set_property(SOURCE src/matchstick.cpp PROPERTY COMPILE_DEFINITIONS
             MATCHSTICK_VERSION="${PROJECT_VERSION}")

add_library(matchstick_cpu INTERFACE)
target_link_libraries(matchstick_cpu INTERFACE matchstick_core matchstick::kernels_cpu)
matchstick_public_name(matchstick_cpu cpu)

add_library(matchstick_all INTERFACE)
target_link_libraries(matchstick_all INTERFACE matchstick_core matchstick::kernels)
matchstick_public_name(matchstick_all matchstick)
