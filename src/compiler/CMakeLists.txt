sixfold_layer(compiler
  SOURCES compile.cpp
  USES checkpoint models runtime)
target_sources(sixfold_compiler PRIVATE cache.cpp locate.cpp)
