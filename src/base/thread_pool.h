#pragma once

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

namespace sixfold {

// The cores that this process may use.
int available_cores();

// Persistent workers for short parallel loops. One thread at a time may call run().
class ThreadPool {
 public:
  explicit ThreadPool(int threads);  // The caller counts as one. 0 means available_cores().
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return static_cast<int>(workers_.size()) + 1; }

  // Calls task(index, thread) for every index below `count` and waits for all of them. `thread` is below
  // size(). The task must not throw. Nothing is allocated.
  template <class Task>
  void run(int64_t count, const Task& task) {
    run_erased(count, &task, [](const void* erased, int64_t index, int thread) {
      (*static_cast<const Task*>(erased))(index, thread);
    });
  }

 private:
  using Call = void (*)(const void* task, int64_t index, int thread);
  void run_erased(int64_t count, const void* task, Call call);
  void work(int thread);
  void drain(int thread);

  std::vector<std::thread> workers_;
  const void* task_ = nullptr;
  Call call_ = nullptr;  // Null tells the workers to end.
  int64_t count_ = 0;
  std::atomic<int64_t> next_ = 0;
  std::atomic<int> round_ = 0;
  std::atomic<int> busy_ = 0;
};

}  // namespace sixfold
