sixfold_layer(quant SOURCES matrix.cpp weights.cpp USES base)
