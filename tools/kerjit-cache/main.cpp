// kerjit-cache's command line.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <kerjit/error.hpp>

#include <clocale>
#include <cstdio>
#include <functional>

#include "jit/build_id.hpp"
#include "jit/engine/engine.hpp"
#include "support/quantity.hpp"
#include "tools/kerjit-cache/commands.hpp"
#include "tools/kerjit-cache/terminal.hpp"

namespace kerjit::tool {
namespace {

constexpr const char* entry_help = "A kernel's name, or the start of a key";

constexpr const char* footer = R"(Examples:
  kerjit-cache list --name 'gemm*' --sort registers
  kerjit-cache why saxpy
  kerjit-cache trim --max-size 2GiB --older-than 30d
  kerjit-cache export kernels.kjb --target sm_80,sm_90

`kerjit-cache COMMAND --help` describes a command's options.
Exit codes: 0 success; 1 damage, a limit exceeded, no such entry or a kernel that does not build;
2 a command line, setting or file that cannot be used.)";

/// Declares the commands, and holds what the parser reads for them.
class command_line {
 public:
  command_line() {
    app.footer(footer);
    app.set_version_flag("--version", "kerjit-cache " + std::string{jit::build_id()});
    app.require_subcommand(0, 1);
    add_common_options(app);
    add_inspection();
    add_comparison();
    add_maintenance();
    add_shipping();
  }

  /// After parsing.
  [[nodiscard]] exit_code run() const {
    if (!chosen_) throw error{errc::invalid, "name a command\n" + app.help()};
    context c{jit::read_settings(), bundle_, format_ == "json"};
    if (directory_) {
      c.settings.cache_directory = support::parse_path(*directory_);
      c.settings.origins.front() = {"KERJIT_CACHE_DIR", c.settings.cache_directory, "--dir"};
    }
    return chosen_(c);
  }

  CLI::App app{"Inspects, explains, trims and ships the kernels that kerjit has compiled.", "kerjit-cache"};

 private:
  using action = std::function<exit_code(const context&)>;

  /// An option whose text `parse` reads, or refuses with kerjit::error.
  template <class T>
  static CLI::Option* add_parsed(CLI::App& command, const std::string& name, std::optional<T>& value,
                                 T (*parse)(std::string_view), const std::string& help) {
    // Several words, for "2 GiB" without quotes.
    const auto read = [name, &value, parse](const std::vector<std::string>& words) {
      std::string text;
      for (const std::string& word : words) text += (text.empty() ? "" : " ") + word;
      try {
        value = parse(text);
      } catch (const error& unreadable) {
        throw CLI::ValidationError{name, unreadable.what()};
      }
    };
    return command.add_option_function<std::vector<std::string>>(name, read, help);
  }

  void add_common_options(CLI::App& command) {
    command.add_option("--dir", directory_, "The cache folder, in place of KERJIT_CACHE_DIR")
        ->type_name("FOLDER")
        ->check([](const std::string& text) { return text.empty() ? "the folder's name is empty" : ""; });
    command.add_option("--format", format_, "Tables for people, or JSON")
        ->transform(CLI::IsMember({"table", "json"}, CLI::ignore_case));
  }

  CLI::App& add_command(const std::string& name, const std::string& help, const action& perform) {
    CLI::App& command = *app.add_subcommand(name, help);
    command.footer("");
    command.callback([this, perform] { chosen_ = perform; });
    add_common_options(command);
    return command;
  }

  /// A command that can as well look into a bundle.
  CLI::App& add_reader(const std::string& name, const std::string& help, const action& perform) {
    CLI::App& command = add_command(name, help, perform);
    command.add_option("--bundle", bundle_, "Read this bundle and not the cache")->type_name("FILE");
    return command;
  }

  static void add_name_filter(CLI::App& command, entry_filter& filter) {
    command.add_option_function<std::string>(
        "--name", [&filter](const std::string& name) { filter.name = name; },
        "Only kernels whose name contains this, or matches it if it has * or ?");
  }

  static void add_filter(CLI::App& command, entry_filter& filter) {
    add_name_filter(command, filter);
    command.add_option("--target", filter.target,
                       "Only entries for this target: sm_90, avx2, cuda, cpu, ...");
  }

  void add_texts(CLI::App& command) {
    command.add_flag("--ir", texts_.ir, "The kernel's IR, before it was specialised");
    command.add_flag("--source", texts_.source, "The generated CUDA C++ or LLVM IR");
    command.add_flag("--ptx", texts_.ptx, "The PTX that NVRTC makes of that source");
  }

  void add_dry_run(CLI::App& command) {
    command.add_flag("-n,--dry-run", dry_run_, "Say what would happen, and change nothing");
  }

  void add_inspection() {
    CLI::App& listing =
        add_reader("list", "List entries", [this](const context& c) { return list(c, list_); });
    add_filter(listing, list_.filter);
    listing
        .add_option("--sort", list_.sort, "Newest, largest or first in the alphabet on top (default: used)")
        ->transform(CLI::IsMember(sort_orders(), CLI::ignore_case));
    listing.add_flag("--reverse", list_.reverse, "Reverse the order");
    listing.add_option("--limit", list_.limit, "List at most this many")
        ->check(CLI::Range(1, INT32_MAX).description(""));

    CLI::App& showing = add_reader("show", "Show one entry's metadata, IR, source or PTX",
                                   [this](const context& c) { return show(c, first_, texts_); });
    showing.add_option("KEY", first_, entry_help)->required();
    add_texts(showing);

    add_reader("stats", "Show totals", stats);
    add_command("config", "Show each setting and where it came from", config);

    CLI::App& checking =
        add_reader("check", "Exit with 1 if a GPU kernel is over a limit", [this](const context& c) {
          if (check_.max_registers || check_.no_spills) return check(c, check_);
          throw error{errc::invalid, "check needs --max-registers or --no-spills"};
        });
    checking.add_option("--max-registers", check_.max_registers, "The most registers per thread");
    checking.add_flag("--no-spills", check_.no_spills, "Allow no register to be spilled to memory");
    add_filter(checking, check_.filter);

    CLI::App& tuned = add_command("tuning", "List autotuning's winners", [this](const context& c) {
      tuning_.dry_run = dry_run_;
      return tuning(c, tuning_);
    });
    add_name_filter(tuned, tuning_.filter);
    tuned.add_flag("--all", tuning_.all, "Show every candidate's time");
    tuned.add_flag("--remove", tuning_.remove, "Forget them, so that they are timed again");
    add_dry_run(tuned);
  }

  void add_comparison() {
    add_reader("why", "Say what differs from the nearest earlier entry of the same kernel",
               [this](const context& c) { return why(c, first_); })
        .add_option("KEY", first_, entry_help)
        ->required();

    CLI::App& comparing = add_reader("diff", "Compare two entries, and their IR or the texts chosen",
                                     [this](const context& c) { return diff(c, first_, second_, texts_); });
    comparing.add_option("A", first_, entry_help)->required();
    comparing.add_option("B", second_, entry_help)->required();
    add_texts(comparing);
  }

  void add_maintenance() {
    CLI::App& verifying = add_reader("verify", "Check every entry; exit with 1 if one is damaged",
                                     [this](const context& c) { return verify(c, remove_, dry_run_); });
    verifying.add_flag("--remove", remove_, "Remove the damaged entries")->excludes("--bundle");
    add_dry_run(verifying);

    CLI::App& trimming =
        add_command("trim", "Remove the least recently used entries",
                    [this](const context& c) { return trim(c, {max_bytes_, older_than_, dry_run_}); });
    add_parsed(trimming, "--max-size", max_bytes_, support::parse_size,
               "Keep at most this much: 500MB, 2GiB, 1.5G (with no option: KERJIT_CACHE_MAX_SIZE)")
        ->type_name("SIZE");
    add_parsed(trimming, "--older-than", older_than_, support::parse_age,
               "Remove what was last used before: 30d, 12h, 2 weeks")
        ->type_name("AGE");
    add_dry_run(trimming);

    add_dry_run(
        add_command("clear", "Remove every entry", [this](const context& c) { return clear(c, dry_run_); }));
  }

  void add_shipping() {
    CLI::App& exporting = add_reader("export", "Write entries to a bundle, for other machines",
                                     [this](const context& c) { return export_bundle(c, export_); });
    exporting.add_option("FILE,-o,--output", export_.output, "The bundle to write")->required();
    exporting
        .add_option("--target", export_.targets,
                    "Rebuild for these GPUs, such as sm_80,sm_90; none need be present")
        ->delimiter(',')
        ->allow_extra_args(false);
    add_name_filter(exporting, export_.filter);
    exporting.add_flag("--skip-unsupported", export_.skip_unsupported,
                       "Leave out kernels that a target cannot run");

    CLI::App& importing =
        add_command("import", "Add a bundle's entries to the cache",
                    [this](const context& c) { return import_bundle(c, first_, dry_run_); });
    importing.add_option("FILE", first_, "A bundle from a source that you trust: it holds code")->required();
    add_dry_run(importing);
  }

  action chosen_;
  std::optional<std::string> directory_;
  std::string bundle_;
  std::string format_ = "table";
  std::string first_;
  std::string second_;
  text_choice texts_;
  bool dry_run_ = false;
  bool remove_ = false;
  std::optional<std::uint64_t> max_bytes_;
  std::optional<std::chrono::seconds> older_than_;
  list_options list_;
  check_options check_;
  export_options export_;
  tuning_options tuning_;
};

exit_code run(int argc, char** argv) {
  command_line line;
  try {
    line.app.parse(argc, argv);
    const exit_code result = line.run();
    if (std::fflush(stdout) != 0) throw error{errc::invalid, "cannot write to standard output"};
    return result;
  } catch (const CLI::Success& request) {
    line.app.exit(request);
    return exit_code::success;
  } catch (const CLI::ParseError& mistake) {
    print_note(std::string{mistake.what()} + "\nRun with --help for the commands and their options.");
  } catch (const negative_answer& answer) {
    print_note(answer.what());
    return exit_code::negative;
  } catch (const std::exception& failure) {
    print_note(failure.what());
  }
  return exit_code::trouble;
}

}  // namespace
}  // namespace kerjit::tool

int main(int argc, char** argv) {
  // Kernel names are taken as UTF-8 whatever the user's locale is.
  static_cast<void>(std::setlocale(LC_CTYPE, "C.UTF-8"));  // NOLINT(concurrency-mt-unsafe)
  return static_cast<int>(kerjit::tool::run(argc, argv));
}
