sixfold_layer(nn SOURCES blocks.cpp settings.cpp USES graph)
