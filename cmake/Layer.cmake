# Turns on the project's warnings for one target.
function(sixfold_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
                                           $<$<BOOL:${SIXFOLD_WARNINGS_AS_ERRORS}>:-Werror>)
  # GCC 12 reports overlap and null use inside std::string and std::vector that cannot happen (bug 105329).
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-nonnull>)
endfunction()

# sixfold_layer(NAME SOURCES ... [USES layer ...]) makes the static library sixfold_NAME.
function(sixfold_layer name)
  cmake_parse_arguments(arg "" "" "SOURCES;USES" ${ARGN})
  list(TRANSFORM arg_USES PREPEND sixfold_)
  add_library(sixfold_${name} STATIC ${arg_SOURCES})
  target_include_directories(sixfold_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(sixfold_${name} PUBLIC ${arg_USES})
  sixfold_warnings(sixfold_${name})
  set_property(GLOBAL APPEND PROPERTY SIXFOLD_LAYERS sixfold_${name})
endfunction()
