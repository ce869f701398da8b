#include "support/event_log.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <kerjit/error.hpp>
#include <nlohmann/json.hpp>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <mutex>
#include <system_error>

#include "support/words.hpp"

namespace kerjit::support {
namespace {

struct close_file {
  void operator()(std::FILE* file) const {
    if (file != stderr) static_cast<void>(std::fclose(file));
  }
};
using owned_file = std::unique_ptr<std::FILE, close_file>;

/// Above every thread's id.
constexpr std::int64_t first_track = 1 << 23;
constexpr std::string_view end_of_trace = "\n]\n";

owned_file open(std::string_view variable, std::string path, const char* mode) {
  if (path.empty()) return nullptr;
  if (const std::size_t at = path.rfind("%p"); at != std::string::npos)
    path.replace(at, 2, std::to_string(::getpid()));
  owned_file file{std::fopen(path.c_str(), mode)};
  if (!file) {
    throw error{errc::invalid, fmt::format("{}: cannot write to {}: {}", variable, path,
                                           std::generic_category().message(errno))};
  }
  return file;
}

/// A full disk must not fail a launch.
void write(std::FILE* file, std::string_view text) {
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), file));
  static_cast<void>(std::fflush(file));
}

double microseconds(event_log::clock::duration time) {
  return std::chrono::duration<double, std::micro>{time}.count();
}

}  // namespace

struct event_log::files {
  void append(nlohmann::json event) {
    if (!trace || ::getpid() != process) return;
    event["pid"] = process;
    const std::string text = event.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    const std::scoped_lock lock{mutex};
    const bool is_first = std::exchange(is_empty, false);
    if (!is_first && std::fseek(trace.get(), -std::ssize(end_of_trace), SEEK_CUR) != 0) return;
    write(trace.get(), fmt::format("{}\n{}{}", is_first ? '[' : ',', text, end_of_trace));
  }

  owned_file log;
  owned_file trace;
  const pid_t process = ::getpid();
  const clock::time_point opened = clock::now();
  std::atomic<std::int64_t> tracks = 0;
  std::mutex mutex;
  bool is_empty = true;
};

event_log::event_log(const settings& configuration) : files_{std::make_unique<files>()} {
  if (configuration.log) {
    files_->log = configuration.log_file.empty() ? owned_file{stderr}
                                                 : open("KERJIT_LOG", configuration.log_file, "ae");
  }
  files_->trace = open("KERJIT_TRACE", configuration.trace_file, "we");
  if (traces()) files_->append({{"ph", "M"}, {"name", "process_name"}, {"args", {{"name", "kerjit"}}}});
}

event_log::~event_log() = default;

bool event_log::logs() const { return files_->log != nullptr; }
bool event_log::traces() const { return files_->trace != nullptr; }

void event_log::log(std::string_view kernel_name, std::string_view news) const {
  if (logs()) write(files_->log.get(), fmt::format("kerjit: {}: {}\n", quote(kernel_name), news));
}

void event_log::trace(const slice& what) const {
  if (traces()) trace(what, track{::gettid()});
}

void event_log::trace(const slice& what, track where) const {
  if (!traces()) return;
  files_->append({{"ph", "X"},
                  {"cat", what.category},
                  {"name", what.name},
                  {"tid", static_cast<std::int64_t>(where)},
                  {"ts", microseconds(what.start - files_->opened)},
                  {"dur", microseconds(what.end - what.start)},
                  {"args", {{"details", what.details}}}});
}

event_log::track event_log::add_track(std::string_view name) const {
  const std::int64_t number = ++files_->tracks;
  files_->append({{"ph", "M"},
                  {"name", "thread_name"},
                  {"tid", first_track + number},
                  {"args", {{"name", fmt::format("{} {}", name, number)}}}});
  return track{first_track + number};
}

}  // namespace kerjit::support
