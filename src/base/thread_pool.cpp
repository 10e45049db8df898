#include "base/thread_pool.h"

#include <sched.h>

namespace sixfold {

int available_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

ThreadPool::ThreadPool(int threads) {
  if (threads == 0) threads = available_cores();
  for (int thread = 1; thread < threads; ++thread) workers_.emplace_back([this, thread] { work(thread); });
}

ThreadPool::~ThreadPool() {
  call_ = nullptr;
  ++round_;
  round_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run_erased(int64_t count, const void* task, Call call) {
  task_ = task;
  call_ = call;
  count_ = count;
  next_ = 0;
  busy_ = size() - 1;
  ++round_;
  round_.notify_all();
  drain(0);
  while (const int busy = busy_) busy_.wait(busy);
}

void ThreadPool::work(int thread) {
  for (int seen = 0;; ++seen) {
    round_.wait(seen);
    if (call_ == nullptr) return;
    drain(thread);
    if (--busy_ == 0) busy_.notify_one();
  }
}

void ThreadPool::drain(int thread) {
  for (int64_t index = next_++; index < count_; index = next_++) call_(task_, index, thread);
}

}  // namespace sixfold
