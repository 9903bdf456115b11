// The programs and folders that a test sets up, gone when it ends. The game's tests use them too.
#pragma once

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <utility>
#include <vector>

using Strings = std::vector<std::string>;

/// For set-up, where going on makes no sense and exceptions may be off.
inline void require(bool condition, const char *what) {
  if (condition) return;
  std::fprintf(stderr, "failed to %s\n", what);
  std::abort();
}

class Process {
public:
  explicit Process(Strings command) {
    std::vector<char *> argv;
    for (auto &argument : command) argv.push_back(argument.data());
    argv.push_back(nullptr);
    int ends[2];
    require(pipe2(ends, O_CLOEXEC) == 0 && (id_ = fork()) >= 0, "start a process");
    if (id_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL); // A test that aborts leaves nothing running.
      dup2(ends[1], STDOUT_FILENO);
      execvp(argv[0], argv.data());
      _exit(127);
    }
    close(ends[1]);
    output_ = ends[0];
  }
  Process(Process &&) = delete;
  ~Process() {
    if (id_ != 0) stop(SIGKILL);
    close(output_);
  }

  std::string read_line() const {
    std::string line;
    for (char next;; line += next) {
      require(read(output_, &next, 1) == 1, "read a line from a process");
      if (next == '\n') return line;
    }
  }

  /// Returns its wait status.
  int stop(int signal) {
    int status = 0;
    kill(id_, signal);
    waitpid(std::exchange(id_, 0), &status, 0);
    return status;
  }

private:
  pid_t id_ = 0;
  int output_ = -1;
};

/// A server that takes `--http PORT` and prints its URL.
class HttpServer {
public:
  explicit HttpServer(Strings command) : command_(std::move(command)) { start(); }

  const std::string &url() const { return url_; }
  void kill() { process_.reset(); }

  /// On the port that it had before, if any.
  void start() {
    Strings command = command_;
    command.push_back("--http");
    command.push_back(url_.empty() ? "0" : std::to_string(std::stoi(url_.substr(url_.rfind(':') + 1))));
    url_ = process_.emplace(command).read_line();
  }

private:
  Strings command_;
  std::string url_;
  std::optional<Process> process_;
};

class Folder {
public:
  Folder() {
    std::string pattern = std::filesystem::temp_directory_path() / "mcp-listen-XXXXXX";
    require(mkdtemp(pattern.data()) != nullptr, "make a folder");
    path_ = std::filesystem::canonical(pattern);
  }
  Folder(Folder &&) = delete;
  ~Folder() { std::filesystem::remove_all(path_); }

  const std::filesystem::path &path() const { return path_; }

  /// Returns the file's path.
  std::string save(const std::string &name, const std::string &text) const {
    std::ofstream(path_ / name) << text;
    return path_ / name;
  }

private:
  std::filesystem::path path_;
};
