# Finds the shared libraries that ours link, and lists those that it can't in `matchstick_missing`.
# This file is installed too, so that an outside project finds them on its own machine.

set(matchstick_missing "")

find_package(fmt ${matchstick_fmt_version} QUIET)
find_package(Threads QUIET)
find_package(ZLIB QUIET)
foreach(matchstick_package fmt Threads ZLIB)
  if(NOT ${matchstick_package}_FOUND)
    list(APPEND matchstick_missing ${matchstick_package})
  endif()
endforeach()

# These have no CMake package everywhere.
foreach(matchstick_library libutf8proc)
  find_library(MATCHSTICK_${matchstick_library} ${matchstick_library}.so)
  if(NOT MATCHSTICK_${matchstick_library})
    list(APPEND matchstick_missing ${matchstick_library})
  elseif(NOT TARGET matchstick::${matchstick_library})
    add_library(matchstick::${matchstick_library} UNKNOWN IMPORTED)
    set_property(TARGET matchstick::${matchstick_library}
                 PROPERTY IMPORTED_LOCATION ${MATCHSTICK_${matchstick_library}})
  endif()
endforeach()
