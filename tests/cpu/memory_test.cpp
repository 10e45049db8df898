#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <new>

#include "base/safetensors.h"
#include "cpu/fixture.h"
#include "quant/weights.h"

namespace {

std::atomic<int64_t> allocations = 0;

void* allocate(size_t size, size_t alignment) {
  ++allocations;
  void* memory = nullptr;
  if (::posix_memalign(&memory, alignment, size) != 0) throw std::bad_alloc();
  return memory;
}

}  // namespace

// The array and nothrow forms call these.
void* operator new(size_t size) { return allocate(size, alignof(std::max_align_t)); }
void* operator new(size_t size, std::align_val_t alignment) {
  return allocate(size, static_cast<size_t>(alignment));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}

namespace sixfold::test {
namespace {

constexpr int64_t width = MixedModel::width;

int64_t resident_bytes() {
  int64_t total_pages = 0, resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * ::sysconf(_SC_PAGESIZE);
}

TEST(CpuMemory, StepsAndCommitsAllocateNothing) {
  constexpr int64_t context = 1024;
  const MixedModel model;
  const std::vector<float> input = random_floats(context * width, /*seed=*/1);
  std::vector<float> hidden(input.size()), logits(2 * MixedModel::vocabulary);
  for (const WeightFormat format : {WeightFormat::f16, WeightFormat::w8, WeightFormat::w4}) {
    const int64_t at_start = allocations;
    const auto stage = CpuBundle(model.graph, model.weights, format, context).load(/*threads=*/2);
    const auto first = stage->new_session(), second = stage->new_session();
    const int64_t when_loaded = allocations;
    ASSERT_GT(when_loaded, at_start) << "allocations are not being counted";

    stage->step(std::array{Span{first.get(), 2, Wanted::all}}, std::array{std::span(input).first(2 * width)},
                std::array{std::span(hidden).first(2 * width), std::span(logits)});
    first->commit(1);
    for (int64_t call = 0; first->position() < context; ++call) {
      const int64_t rows = call == 1 || call == 100 ? 128 : 1;
      const std::array spans = {Span{first.get(), rows}, Span{second.get(), rows}};
      stage->step(spans, std::array{std::span(input).first(2 * rows * width)},
                  std::array{std::span(hidden).first(2 * rows * width), std::span(logits)});
      first->commit(rows);
      second->commit(rows);
    }
    EXPECT_EQ(allocations, when_loaded) << name_of(format);
  }
}

TEST(CpuMemory, TheCacheBecomesResidentOnlyAsItFills) {
  constexpr int64_t context = int64_t{1} << 20, heads = 8;
  constexpr int64_t cache_bytes = context * heads * MixedModel::head_size * 2 * sizeof(Half);  // 671 MB
  const MixedModel model(heads, heads);
  CpuBundle bundle(model.graph, model.weights, WeightFormat::w8, context);
  EXPECT_GE(bundle.compiled.memory_bytes, cache_bytes);

  const int64_t before = resident_bytes();
  ASSERT_GT(before, 0);
  const auto stage = bundle.load(/*threads=*/2);
  const auto session = stage->new_session();
  run_in_chunks(*stage, *session, random_floats(301 * width, /*seed=*/1), 100);
  EXPECT_LT(resident_bytes() - before, cache_bytes / 10);
}

// Linux maps 64 kB or more around each page that is read, which here would add up to over 12 MB.
TEST(CpuMemory, ReadingSmallWeightsLeavesNoneOfTheirNeighboursResident) {
  constexpr int64_t layers = 200;
  const TemporaryFolder folder;
  const std::vector<float> gain = {1, 2, 3}, matrix(32'768);
  SafetensorsWriter writer(folder / "weights", 2 * layers);
  for (int64_t layer = 0; layer < layers; ++layer) {
    writer.add(cat("gain.", layer), DType::f32, {std::ssize(gain)}, std::as_bytes(std::span(gain)));
    writer.add(cat("matrix.", layer), DType::f32, {1, std::ssize(matrix)}, std::as_bytes(std::span(matrix)));
  }
  writer.finish();
  const SafetensorsFile file(folder / "weights", Code::bad_checkpoint, "");
  const Weights weights(file, WeightFormat::w8);
  ASSERT_EQ(weights.floats("gain.0"), gain);

  const int64_t before = resident_bytes();
  for (int64_t layer = 0; layer < layers; ++layer) ASSERT_EQ(weights.floats(cat("gain.", layer)), gain);
  EXPECT_LT(resident_bytes() - before, 4'000'000);
}

}  // namespace
}  // namespace sixfold::test
