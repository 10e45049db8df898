sixfold_layer(graph
  SOURCES builder.cpp graph.cpp passes.cpp serialise.cpp shape_rules.cpp state.cpp
  USES quant)
