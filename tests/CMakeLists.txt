sixfold_find_package(GTest 1.12)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

set(tiny_models ${CMAKE_CURRENT_BINARY_DIR}/tiny-models)
add_custom_command(
  OUTPUT ${tiny_models}/lfm2-options/model.safetensors
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/tools/random_checkpoint.py ${tiny_models}
  DEPENDS tools/random_checkpoint.py
  COMMENT "Writing tiny random checkpoints")
add_custom_target(tiny_models DEPENDS ${tiny_models}/lfm2-options/model.safetensors)

add_library(sixfold_test_support STATIC support/support.cpp)
target_include_directories(sixfold_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(sixfold_test_support PUBLIC sixfold_base GTest::gtest)
target_compile_definitions(sixfold_test_support PRIVATE SIXFOLD_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data"
                                                        SIXFOLD_TINY_MODELS="${tiny_models}")
add_dependencies(sixfold_test_support tiny_models)
sixfold_warnings(sixfold_test_support)

# sixfold_test(NAME SOURCES ... USES layer ...) makes and registers the test program NAME_test.
function(sixfold_test name)
  cmake_parse_arguments(arg "" "" "SOURCES;USES" ${ARGN})
  list(TRANSFORM arg_USES PREPEND sixfold_)
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE ${arg_USES} sixfold_test_support GTest::gtest_main)
  # Tests take longer to optimise than to run.
  target_compile_options(${name}_test PRIVATE -O0)
  sixfold_warnings(${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

# Each folder of C++ tests declares its own programs.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
