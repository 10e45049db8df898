#include "support/support.h"

#include <cstdlib>
#include <random>

#include "base/paths.h"

namespace sixfold::test {

Path data_folder() { return SIXFOLD_TEST_DATA; }
Path tiny_model(std::string_view name) { return Path(SIXFOLD_TINY_MODELS) / name; }

TemporaryFolder::TemporaryFolder() {
  std::string name = (fs::temp_directory_path() / "sixfold-test-XXXXXX").string();
  if (::mkdtemp(name.data()) == nullptr) throw file_error("create the folder", name, errno);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

ScopedVariable::ScopedVariable(std::string name, const std::string& value)
    : name_(std::move(name)), before_(environment(name_.c_str())) {
  ::setenv(name_.c_str(), value.c_str(), 1);
}

ScopedVariable::~ScopedVariable() {
  if (before_) {
    ::setenv(name_.c_str(), before_->c_str(), 1);
  } else {
    ::unsetenv(name_.c_str());
  }
}

testing::AssertionResult fails_with(Code code, std::initializer_list<std::string_view> parts,
                                    const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (error.code() != code)
      return testing::AssertionFailure() << "code " << static_cast<int>(error.code()) << ": " << message;
    if (error.remedy().empty()) return testing::AssertionFailure() << "no remedy: " << message;
    for (const std::string_view part : parts)
      if (message.find(part) == std::string_view::npos)
        return testing::AssertionFailure() << "no '" << part << "' in: " << message;
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

std::vector<float> random_floats(int64_t count, uint32_t seed, float limit) {
  std::mt19937 random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = limit * (static_cast<float>(random() >> 8) * 0x1p-23F - 1);
  return values;
}

void RandomWeights::add_random(const std::string& name, const Dims& dims, float limit) {
  add(name, dims, random_floats(element_count(dims), 1000 + static_cast<uint32_t>(names().size()), limit));
}

}  // namespace sixfold::test
