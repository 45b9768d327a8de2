#include "parallel.hpp"

#include <cassert>
#include <chrono>
#include <exception>
#include <mutex>
#include <thread>

#include "simd.hpp"

namespace leapfit {
namespace {

using Clock = std::chrono::steady_clock;
using Job = ThreadTeam::Job;

constexpr std::chrono::microseconds kIdleLifetime{200};
constexpr int kMostHelpers = 1024;
constexpr int kTurnsBeforeSleep = 2000;
constexpr std::chrono::microseconds kSleep{100};

// A mailbox holds one of these states, or a job that its thread has not yet taken. With both in one atomic
// pointer, a job changes hands without a lock, which fork() could leave locked.
Job idle_marker;
Job busy_marker;
constexpr Job* kNoThread = nullptr;
constexpr Job* kIdle = &idle_marker;
constexpr Job* kBusy = &busy_marker;

}  // namespace

// Where one helper thread receives its jobs.
struct alignas(simd::kCacheLineBytes) ThreadTeam::Mailbox {
  std::atomic<Job*> state{kNoThread};
  std::atomic<Clock::time_point> expiry{};  // when its thread ends if it stays idle

  bool try_change(Job* from, Job* to) { return state.compare_exchange_strong(from, to); }

  // The whole life of the thread.
  void serve() {
    expiry = Clock::now() + kIdleLifetime;
    while (true) {
      Job* const job = state.load();
      assert(job != kNoThread && job != kBusy);
      if (job == kIdle) {
        if (Clock::now() > expiry.load() && try_change(kIdle, kNoThread)) return;
      } else if (try_change(job, kBusy)) {
        job->run();
        expiry = Clock::now() + kIdleLifetime;
        state = kIdle;
        --job->unfinished;  // after this, the job may no longer exist
      }
      std::this_thread::yield();
    }
  }
};

namespace {

using Mailbox = ThreadTeam::Mailbox;
Mailbox mailboxes[kMostHelpers];

// Gives the job to an idle thread, or else to a new one, from mailbox `first` on. Returns its mailbox, or
// null if no thread can be had. After fork() a mailbox may have lost its thread, but it soon expires, and a
// job that nobody takes is taken back.
Mailbox* post(Job& job, Mailbox* first) {
  for (Mailbox* mailbox = first; mailbox < std::end(mailboxes); ++mailbox) {
    const bool has_idle_thread = mailbox->state == kIdle && Clock::now() < mailbox->expiry.load();
    if (has_idle_thread && mailbox->try_change(kIdle, &job)) return mailbox;
    if (!mailbox->try_change(kNoThread, &job)) continue;
    try {
      std::thread([mailbox] { mailbox->serve(); }).detach();
      return mailbox;
    } catch (const std::exception&) {  // no thread, or no memory for one: the others do its share
      mailbox->state = kNoThread;
      break;
    }
  }
  return nullptr;
}

}  // namespace

void ThreadTeam::Job::run() {
  try {
    (*work)();
  } catch (...) {
    const std::lock_guard lock(error_mutex);
    error = std::current_exception();
  }
}

void ThreadTeam::recruit(Index helpers) {
  assert(posted_.empty());
  posted_.reserve(helpers);
  Mailbox* first = mailboxes;
  while (length(posted_) < helpers) {
    Mailbox* const mailbox = post(job_, first);
    if (!mailbox) return;
    posted_.push_back(mailbox);
    ++job_.unfinished;  // the helper may already have subtracted its 1
    first = mailbox + 1;
  }
}

void ThreadTeam::run() {
  job_.run();
  for (Mailbox* mailbox : posted_) {
    const bool taken_back = mailbox->try_change(&job_, kIdle);
    if (taken_back) --job_.unfinished;
  }
  for (int turn = 0; job_.unfinished > 0; ++turn) wait_briefly(turn);
  if (job_.error) std::rethrow_exception(job_.error);
}

void run_on_threads(Index threads, const std::function<void()>& work) {
  ThreadTeam team(work);
  team.recruit(threads - 1);
  team.run();
}

void wait_briefly(int turn) {
  if (turn < kTurnsBeforeSleep) {
    std::this_thread::yield();
  } else {
    std::this_thread::sleep_for(kSleep);
  }
}

}  // namespace leapfit
