sixfold_layer(compiler
  SOURCES compile.cpp
  USES checkpoint models runtime)
target_sources(sixfold_compiler PRIVATE cache.cpp locate.cpp)

foreach(folder IN ITEMS src/api apps/cli examples)
  add_subdirectory(${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/${folder})
endforeach()
