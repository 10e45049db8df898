sixfold_layer(checkpoint SOURCES checkpoint.cpp USES base)
