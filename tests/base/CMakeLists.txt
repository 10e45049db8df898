sixfold_test(base SOURCES base_test.cpp quant_test.cpp USES quant)
