#include <cmath>

#include "quant/weights.h"
#include "support/support.h"

namespace sixfold::test {
namespace {

Matrix quantised(const Dims& dims, std::vector<float> values, WeightFormat format) {
  MemoryWeights source;
  source.add("w", dims, std::move(values));
  return Weights(source, format).matrix("w");
}

TEST(W8, EachRowHasItsOwnScaleAndRoundsToNearestEven) {
  const Matrix matrix =
      quantised({3, 4}, {254, -3, 5, 0.9F, -0.127F, 0.0014F, 0.0016F, 0, 0, 0, 0, 0}, WeightFormat::w8);
  const auto values = view_as<int8_t>(matrix.view().values);
  EXPECT_EQ(std::vector<int>(values.begin(), values.end()),
            (std::vector<int>{127, -2, 2, 0, -127, 1, 2, 0, 0, 0, 0, 0}));
  EXPECT_EQ(matrix.view().scales[0], 2);
  EXPECT_FLOAT_EQ(matrix.view().scales[1], 0.001F);
  EXPECT_GT(matrix.view().scales[2], 0);
}

TEST(Matrix, PaddingAddsZeroColumns) {
  Matrix matrix = quantised({2, 3}, {1, 2, 3, 4, 5, 6}, WeightFormat::f16);
  matrix.pad_columns(4);
  std::vector<float> row(4);
  matrix.view().some_rows(1, 1).dequantise_row(0, row);
  EXPECT_EQ(row, (std::vector<float>{4, 5, 6, 0}));
}

TEST(Matrix, AValueThatTheFormatCannotHoldIsRefused) {
  EXPECT_TRUE(fails_with(Code::bad_checkpoint, {"row 1", "nan"},
                         [] { quantised({2, 2}, {1, 2, NAN, 4}, WeightFormat::w8); }));
  EXPECT_TRUE(fails_with(Code::bad_checkpoint, {"row 0", "f16"},
                         [] { quantised({1, 2}, {1, -70000}, WeightFormat::f16); }));
}

}  // namespace
}  // namespace sixfold::test
