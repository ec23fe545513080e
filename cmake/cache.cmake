# CMake keeps what it once found, even after the machine has changed. This file makes it look again.

# Removes the cache entries whose names match a regular expression.
function(matchstick_forget pattern)
  get_cmake_property(names CACHE_VARIABLES)
  list(FILTER names INCLUDE REGEX "${pattern}")
  foreach(name IN LISTS names)
    unset(${name} CACHE)
  endforeach()
endfunction()

# Removes the cache entries that name a library or a program that is no longer there.
function(matchstick_forget_missing_files)
  get_cmake_property(names CACHE_VARIABLES)
  foreach(name IN LISTS names)
    get_property(type CACHE ${name} PROPERTY TYPE)
    if(type STREQUAL FILEPATH AND IS_ABSOLUTE "$CACHE{${name}}" AND NOT EXISTS "$CACHE{${name}}")
      unset(${name} CACHE)
    endif()
  endforeach()
endfunction()

if(PROJECT_IS_TOP_LEVEL)
  matchstick_forget_missing_files()
endif()
