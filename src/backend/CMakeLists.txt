sixfold_layer(backend SOURCES stage.cpp stored_graph.cpp USES graph bundle)
