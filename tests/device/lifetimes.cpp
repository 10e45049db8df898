// Uses the library as an app would, in ways that the command line does not, and prints JSON.
//
//   lifetimes cycles BUNDLE N        loads, runs and unloads N times
//   lifetimes allocations BUNDLE     counts what the library allocates while it decodes
//   lifetimes sessions BUNDLE NPUS PLACEMENT PROMPT...   answers each prompt in a thread, twice
//   lifetimes turns BUNDLE [0|1 PROMPT]...                answers each in turn, in one of two sessions

#include <dlfcn.h>
#include <execinfo.h>
#include <malloc.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>
#include <utility>

#include "sixfold/sixfold.hpp"

namespace {

thread_local bool counting = false;
thread_local int allocations = 0;

bool comes_from_the_fake() {
  std::array<void*, 64> frames{};
  const int depth = ::backtrace(frames.data(), frames.size());
  for (int i = 0; i < depth; ++i)
    if (Dl_info info{}; ::dladdr(frames.at(i), &info) != 0 &&
                        std::string_view(info.dli_fname).find("fake_device") != std::string_view::npos)
      return true;
  return false;
}

sixfold::GenerateOptions greedy(int64_t tokens) {
  return {.max_tokens = tokens, .temperature = 0, .ignore_end_of_text = true, .show_special_tokens = true};
}

void print_tokens(const sixfold::Answer& answer) {
  const char* separator = "[";
  for (const int32_t token : answer.tokens) std::cout << std::exchange(separator, ",") << token;
  std::cout << "]\n";
}

void print_resources() {
  const auto entries = [](const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
  };
  std::ifstream maps("/proc/self/maps");
  int mapped_binaries = 0;
  for (std::string line; std::getline(maps, line);) mapped_binaries += line.ends_with(".bin") ? 1 : 0;
  std::cout << "{\"files\":" << entries("/proc/self/fd") << ",\"threads\":" << entries("/proc/self/task")
            << ",\"mapped_binaries\":" << mapped_binaries << ",\"heap_bytes\":" << ::mallinfo2().uordblks
            << "}\n";
}

void cycles(const std::string& bundle, int count) {
  for (int cycle = 0; cycle < count; ++cycle) {
    sixfold::Session(sixfold::Model(bundle)).complete("hello", greedy(2));
    print_resources();
  }
}

void count_allocations(const std::string& bundle) {
  int pieces = 0, before_decoding = 0, at_last_piece = 0;
  const auto on_text = [&](std::string_view) {
    if (++pieces == 1) before_decoding = allocations;
    at_last_piece = allocations;
    return true;
  };
  sixfold::Session session{sixfold::Model(bundle)};
  counting = true;
  session.complete("hello", greedy(20), {.on_text = on_text});
  counting = false;
  std::cout << "{\"pieces\":" << pieces << ",\"before\":" << before_decoding
            << ",\"during\":" << at_last_piece - before_decoding << "}\n";
}

void sessions(const std::vector<std::string>& words) {
  const sixfold::Model model(words.at(1), {.npus = std::stoi(words.at(2)), .placement = words.at(3)});
  std::vector<sixfold::Session> all;
  for (size_t i = 4; i < words.size(); ++i) all.emplace_back(model);
  for (int round = 0; round < 2; ++round) {
    std::vector<std::future<sixfold::Answer>> answers;
    answers.reserve(all.size());
    for (size_t i = 0; i < all.size(); ++i)
      answers.push_back(
          std::async(std::launch::async, [&, i] { return all[i].complete(words[4 + i], greedy(4)); }));
    for (auto& answer : answers) print_tokens(answer.get());
  }
}

void turns(const std::vector<std::string>& words) {
  const sixfold::Model model(words.at(1));
  std::array both = {sixfold::Session(model), sixfold::Session(model)};
  for (size_t i = 2; i + 1 < words.size(); i += 2)
    print_tokens(both.at(std::stoi(words[i])).complete(words[i + 1], greedy(i == 2 ? 2 : 4)));
}

}  // namespace

[[gnu::visibility("default"), gnu::noinline]] void* operator new(size_t size) {
  if (std::exchange(counting, false)) {
    allocations += comes_from_the_fake() ? 0 : 1;
    counting = true;
  }
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
// AddressSanitizer has its own, which does not call the one above.
[[gnu::visibility("default")]] void* operator new(size_t size, const std::nothrow_t& /*unused*/) noexcept
    try {
  return operator new(size);
} catch (const std::bad_alloc&) {
  return nullptr;
}
[[gnu::visibility("default"), gnu::noinline]] void operator delete(void* memory) noexcept {
  std::free(memory);
}
[[gnu::visibility("default"), gnu::noinline]] void operator delete(void* memory, size_t /*size*/) noexcept {
  std::free(memory);
}

int main(int count, char** arguments) {
  try {
    const std::vector<std::string> words(arguments + 1, arguments + count);
    if (words.at(0) == "cycles") cycles(words.at(1), std::stoi(words.at(2)));
    if (words.at(0) == "allocations") count_allocations(words.at(1));
    if (words.at(0) == "sessions") sessions(words);
    if (words.at(0) == "turns") turns(words);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
