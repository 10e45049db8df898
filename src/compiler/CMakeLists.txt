sixfold_layer(compiler
  SOURCES compile.cpp
  USES checkpoint models runtime)
