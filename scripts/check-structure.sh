#!/usr/bin/env bash
# Fails if an #include goes against the project's structure:
#   - a library includes only itself and the libraries before it, and never another's src/;
#   - a folder of core/src includes only itself and the folders before it.
# The top of core (core/src/api and the files directly in core/src) may include any of the folders.
# The tests and the benchmarks may include anything.
set -euo pipefail
cd "$(dirname "$0")/.."

libraries="kernels layers core apps"
folders="support config table preprocess model engine training experiment distributed export report"

# shellcheck disable=SC2086
grep -rnE --include='*.[ch]pp' --include='*.cu' --include='*.cuh' '^\s*#\s*include' $libraries |
  awk -F '["<>]' -v libraries="$libraries" -v folders="$folders" '
    function complain(problem) { print place[1] ":" place[2] ": " $2 " " problem; failed = 1 }
    BEGIN {
      for (i = split(libraries, names, " "); i > 0; --i) library_rank[names[i]] = i
      for (i = split(folders, names, " "); i > 0; --i) folder_rank[names[i]] = i
    }
    {
      split($1, place, ":")
      in_core_folder = split(place[1], from, "/") > 3 && from[1] == "core" && from[2] == "src" &&
                       from[3] != "api"
      split($2, to, "/")
      library = to[1] == "matchstick" ? to[2] : to[1]
      if ($2 ~ /\.\.\//)
        complain("must be named from the top of the project")
      else if (library in library_rank && library_rank[library] > library_rank[from[1]])
        complain("is in a library that comes after " from[1])
      else if (library in library_rank && library != from[1] && to[2] == "src")
        complain("is private to " library)
      else if (in_core_folder && !(from[3] in folder_rank))
        complain("is included from a folder that this script does not list")
      else if (in_core_folder && to[1] == "core" && to[2] == "src" &&
               !(to[3] in folder_rank && folder_rank[to[3]] <= folder_rank[from[3]]))
        complain("is in a folder that comes after " from[3])
    }
    END { exit failed }'
