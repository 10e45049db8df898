sixfold_layer(bundle SOURCES bundle.cpp USES base)
