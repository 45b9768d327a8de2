// Releasing and taking the GIL, safely for a daemon thread that is still at work when Python exits.
//
// Before 3.14, Python ends such a thread with pthread_exit when it next asks for the GIL. That aborts the
// process if it unwinds through a destructor, and frees a stack that the core's other threads still read.
// So the thread sleeps until the process ends, as it does from 3.14 on.
#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <thread>

#ifndef _WIN32
#include <pthread.h>
#endif

namespace leapfit::bindings {

inline void sleep_for_ever(void*) {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

// Calls a function of Python's C API that may wait for the GIL, as any that runs Python code may.
// `call` must not throw, nor hold an object that has a destructor.
template <class Call>
void call_python(const Call& call) {
#ifdef _WIN32
  call();  // Windows ends the thread without unwinding it
#else
  pthread_cleanup_push(sleep_for_ever, nullptr);
  call();
  pthread_cleanup_pop(0);
#endif
}

inline void take_gil(PyThreadState* thread) {
  call_python([thread] { PyEval_RestoreThread(thread); });
}

template <class Work>
auto without_gil(const Work& work) {
  struct Released {
    PyThreadState* thread = PyEval_SaveThread();
    ~Released() { take_gil(thread); }
  } released;
  return work();
}

// For a callback from inside `without_gil`, on the same thread. `thread` is its PyThreadState_Get().
template <class Work>
auto with_gil(PyThreadState* thread, const Work& work) {
  struct Held {
    ~Held() { PyEval_SaveThread(); }
  };
  take_gil(thread);
  const Held held;
  return work();
}

// Runs the handlers of pending signals, and throws what they raise, such as KeyboardInterrupt.
inline void check_signals() {
  if (PyErr_CheckSignals() != 0) throw pybind11::error_already_set();
}

// Calls a Python function and discards its result.
template <class... Arguments>
void call_back(pybind11::handle function, const Arguments&... arguments) {
  const pybind11::tuple packed = pybind11::make_tuple(arguments...);
  PyObject* result = nullptr;
  call_python([&] { result = PyObject_CallObject(function.ptr(), packed.ptr()); });
  if (!result) throw pybind11::error_already_set();
  Py_DECREF(result);
}

}  // namespace leapfit::bindings
