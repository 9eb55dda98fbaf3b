#include "commands/request.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <hetero/hetero.hpp>
#include <set>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "files/numbers.hpp"
#include "platform/environment.hpp"

namespace hetero::cli {
namespace {

struct OptionFlag {
  const char* key;
  const char* values;
  const char* help;
};

constexpr std::array<OptionFlag, 10> option_flags{{
    {"devices", "LIST", "auto (GPUs and accelerators), all, gpu, none, or indexes such as 0,2"},
    {"threads", "N", "Size of the CPU pool"},
    {"split", "SHARE", "auto, the devices' share from 0 to 1, or weights cpu:dev0:dev1"},
    {"device_memory", "SIZE", "Cap per device, such as 512M"},
    {"precision", "MODE", "strict, or tf32 for single precision"},
    {"emulation", "MODE", "auto, on or off: full precision from a device's narrower arithmetic"},
    {"cache", "DIR", "Folder for built kernels and learned throughput, or off"},
    {"timeout", "SECONDS", "Time before a silent device is given up"},
    {"check", "on|off", "Test each device tile before merging it"},
    {"log", "LEVEL", "off, summary or calls, to standard error"},
}};

constexpr const char* help_footer = R"(Examples:
  hetero_gemm                                  a short demo
  hetero_gemm --size 4096 --verify             random matrices
  hetero_gemm A.npy B.mtx -o C.csv             your own files
  hetero_gemm --size 2048 --report run.html    a page with plots
  hetero_gemm --size 256,512,1024 --sweep      throughput against split and size

Exit status: 0 done, 1 the run or its check failed, 2 bad usage or input, 130 interrupted.)";

std::int64_t count_from(std::string_view flag, std::string_view text, std::int64_t least = 0,
                        std::int64_t most = std::numeric_limits<std::int64_t>::max()) {
  const auto count = parse_count(text);
  if (!count || *count < least) {
    throw InputError(fmt::format("{} needs a whole number from {} up, not {}", flag, least, excerpt(text)));
  }
  if (*count > most) throw InputError(fmt::format("{} can be {} at most", flag, most));
  return *count;
}

std::vector<std::string> comma_separated(const std::string& list) {
  std::vector<std::string> values;
  std::istringstream stream(list + ',');
  for (std::string value; std::getline(stream, value, ',');) values.emplace_back(trimmed(value));
  return values;
}

std::set<std::int64_t> sizes_from(const std::string& list) {
  if (!contains(list, ",")) return {count_from("--size", list)};
  std::set<std::int64_t> sizes;
  for (const std::string& text : comma_separated(list)) {
    sizes.insert(count_from("each size in --size", text, 1));
    if (text.starts_with('0'))
      throw InputError(fmt::format("--size {} is a list of sizes; write thousands without a comma", list));
  }
  return sizes;
}

std::string shell_word(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || contains("-_.,/:=+", std::string(1, c));
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + "'";
}

Scalar scalar_from(std::string_view flag, std::string_view text) {
  const auto cell = parse_cell(text, DecimalMark::point);
  if (!cell || cell->has_thousands || !is_finite(cell->value)) {
    throw InputError(fmt::format("{} needs a number such as 2, -0.5 or 1+2i, not {}", flag, excerpt(text)));
  }
  return cell->value;
}

Type type_from(std::string_view text) {
  for (const Type type : all_types) {
    if (type_name(type) == text) return type;
  }
  throw InputError(fmt::format("--type needs f32, f64, c64, c128, f16 or bf16, not {}", excerpt(text)));
}

bool is_first_choice(std::string_view flag, std::string_view text, std::string_view first,
                     std::string_view second) {
  if (text == first || text == second) return text == first;
  throw InputError(fmt::format("{} needs {} or {}, not {}", flag, first, second, excerpt(text)));
}

// CLI11 finds the flags and writes the help. Values are converted here, so that "010" is ten and each
// message names what is wanted.
class ArgumentParser {
 public:
  ArgumentParser() {
    app_.set_version_flag("--version", fmt::format("hetero_gemm {}", version()));
    app_.footer(help_footer);
    app_.allow_windows_style_options(false);  // a path may begin with a slash
    app_.get_formatter()->column_width(28);
    app_.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    add_matrix_flags();
    add_run_flags();
    add_commands();
    add_option_flags();
  }

  std::optional<Request> parse(int count, const char* const* arguments) {
    try {
      app_.parse(count, arguments);
    } catch (const CLI::Success& help_or_version) {
      app_.exit(help_or_version);
      return std::nullopt;
    } catch (const CLI::ParseError& error) {
      throw InputError(fmt::format("{} (see --help)", error.what()));
    }
    choose_command();
    choose_sizes();
    choose_files();
    choose_options();
    request_.command_line += "hetero_gemm";
    for (int index = 1; index < count; ++index) request_.command_line += ' ' + shell_word(arguments[index]);
    return request_;
  }

 private:
  template <class Store>
  void add_value(const std::string& flag, const char* value, const char* help, Store store) {
    app_.add_option_function<std::string>(flag, store, help)->type_name(value)->group(group_);
  }

  void add_text(const std::string& flag, const char* value, const char* help,
                std::optional<std::string>& text) {
    add_value(flag, value, help, [flag, &text](const std::string& given) {
      if (given.empty()) throw InputError(fmt::format("{} is empty", flag));
      text = given;
    });
  }

  void add_count(const std::string& flag, const char* help, std::optional<std::int64_t>& count) {
    add_value(flag, "N", help, [flag, &count](const std::string& given) { count = count_from(flag, given); });
  }

  void add_switch(const std::string& flag, const char* help, bool& is_on) {
    app_.add_flag_callback(
            flag, [&is_on] { is_on = true; }, help)
        ->group(group_);
  }

  void add_matrix_flags() {
    group_ = "Random matrices";
    add_value("--size", "N", "Sets m, n and k; a list such as 256,512 runs each",
              [this](const std::string& text) { sizes_ = sizes_from(text); });
    add_count("-m", "Rows of C", m_);
    add_count("-n", "Columns of C", n_);
    add_count("-k", "Columns of A, and rows of B", k_);
    add_value("--batch", "N", "Multiply N pairs of that size in one call", [this](const std::string& text) {
      request_.batch = count_from("--batch", text, 1, 1'000'000'000);
    });
    add_count("--seed", "The same seed gives the same matrices", seed_);

    group_ = "Files";
    add_text("A", "FILE", "The left matrix: .npy, Matrix Market or delimited text", paths_[0]);
    add_text("B", "FILE", "The right matrix", paths_[1]);
    add_text("--c", "FILE", "The C that --beta scales", paths_[2]);
    add_text("-o,--output", "FILE", "Write the result: .npy, .mtx, .csv, .tsv or .txt", request_.output_path);
    add_text("--skip-rows", "N", "Lines above the numbers of a text file; 1,0 sets it per file", skip_rows_);
    add_text("--skip-cols", "N", "Columns left of the numbers; 1,0 sets it per file", skip_cols_);
    add_text("--decimal", "MARK", "point or comma; comma,point sets it per file", decimal_);
    add_text("--totals", "WHAT", "skip or keep rows and columns of totals; skip,keep sets it per file",
             totals_);
    add_text("--comments", "WHEN", "on, or off if # and % start labels; on,off sets it per file", comments_);

    group_ = "The product";
    add_value("--type", "TYPE", "f32, f64, c64, c128, f16 or bf16 (default: that of the files, else f64)",
              [this](const std::string& text) { request_.type = type_from(text); });
    add_value("--alpha", "X", "Scales A * B (default 1)",
              [this](const std::string& text) { request_.alpha = scalar_from("--alpha", text); });
    add_value("--beta", "Y", "Scales C (default 0)",
              [this](const std::string& text) { request_.beta = scalar_from("--beta", text); });
    add_switch("--trans-a", "Use the transpose of A", request_.trans_a);
    add_switch("--trans-b", "Use the transpose of B", request_.trans_b);
  }

  void add_run_flags() {
    group_ = "Measuring";
    add_value("--repeat", "N", "Number of runs (default 5; for files, 1)", [this](const std::string& text) {
      request_.repeat = static_cast<int>(count_from("--repeat", text, 1, 1'000'000));
    });
    add_switch("--verify", "Check each result independently", request_.verify);
    add_switch("--json", "Print one JSON object and nothing else", request_.json);
    add_switch("--sweep", "Compare fixed splits 0, 0.1 ... 1 with the adaptive one", request_.sweep);
    add_text("--trace", "FILE", "Write the timeline, for Perfetto", request_.trace_path);
    add_text("--report", "FILE", "Sweep, and write a page (.html), plot (.svg) or table (.csv)",
             request_.report_path);
  }

  void add_commands() {
    group_ = commands_group;
    add_switch("--list-devices", "List the OpenCL devices", list_devices_);
    add_switch("--doctor", "Check the OpenCL set-up, and say what to do", doctor_);
    add_switch("--tune", "Find and store the fastest kernels: a minute for each device", tune_);
    add_text("--dump-kernels", "DIR", "Write each kernel's source, options, log and binary", dump_folder_);
  }

  void add_option_flags() {
    group_ = options_group;
    for (const OptionFlag& option : option_flags) {
      std::string flag = fmt::format("--{}", option.key);
      std::replace(flag.begin(), flag.end(), '_', '-');
      add_value(flag, option.values, option.help, [this, flag, &option](const std::string& text) {
        if (contains(text, "\"")) throw InputError(fmt::format("{} cannot hold a double quote", flag));
        option_pairs_ += fmt::format(" {}=\"{}\"", option.key, text);
      });
    }
  }

  void choose_command() {
    const std::array<std::pair<bool, Command>, 4> commands{
        {{list_devices_, Command::list_devices},
         {doctor_, Command::doctor},
         {tune_, Command::tune},
         {dump_folder_.has_value(), Command::dump_kernels}}};
    for (const auto& [is_given, command] : commands) {
      if (is_given) request_.command = command;
    }
    if (request_.command == Command::multiply) return;
    request_.dump_folder = dump_folder_.value_or("");

    // A flag that would have no effect is refused.
    std::string command_flag;
    std::string other_flag;
    for (const CLI::Option* option : app_.parse_order()) {
      const std::string flag = option->get_name();
      const bool applies = option->get_group() == options_group ||
                           flag == (list_devices_ ? "--json" : "--type") || (doctor_ && flag == "--report");
      if (option->get_group() == commands_group && (command_flag.empty() || command_flag == flag)) {
        command_flag = flag;
      } else if (!applies) {
        other_flag = option->get_positional() ? "a matrix file" : flag;
      }
    }
    if (!other_flag.empty())
      throw InputError(fmt::format("{} does not go with {}", command_flag, other_flag));
  }

  void choose_sizes() {
    if (paths_[0] && (!sizes_.empty() || m_ || n_ || k_ || seed_)) {
      throw InputError("--size, -m, -n, -k and --seed are for random matrices, and do not go with files");
    }
    request_.seed = seed_.value_or(request_.seed);
    if (m_ && n_ && k_) {
      if (sizes_.size() > 1)
        throw InputError("with -m, -n and -k all given, a list in --size has nothing to vary");
      sizes_ = {*m_};
    } else if (sizes_.empty() && (m_ || n_ || k_)) {
      throw InputError("give all of -m, -n and -k, or --size for the rest");
    }
    for (const std::int64_t size : sizes_)
      request_.sizes.push_back({m_.value_or(size), n_.value_or(size), k_.value_or(size), size});
    if (request_.batch && sizes_.empty())
      throw InputError("--batch is for random matrices, and needs --size");
    if (request_.batch && request_.output_path)
      throw InputError("-o writes one product, and does not go with --batch");
    if (sizes_.size() > 1 && request_.trace_path) throw InputError("--trace needs one size, not a list");
    if (sizes_.size() > 1 && request_.output_path)
      throw InputError(
          "-o writes one product, and needs one size; for the table of a sweep, pass --report sweep.csv");
  }

  void choose_files() {
    if (!paths_[0]) {
      if (paths_[2] || skip_rows_ || skip_cols_ || decimal_ || totals_ || comments_) {
        throw InputError(
            "--c, --skip-rows, --skip-cols, --decimal, --totals and --comments need the files A and B");
      }
      return;
    }
    if (!paths_[1])
      throw InputError(fmt::format("two matrix files are needed, and only {} is given", *paths_[0]));
    if (request_.beta != 0.0 && !paths_[2])
      throw InputError("--beta needs --c FILE, the matrix that it scales");
    if (paths_[2] && app_.count("--beta") == 0) throw InputError("--c needs --beta; pass --beta 1 to add it");
    request_.a = input_file(0);
    request_.b = input_file(1);
    if (paths_[2]) request_.c = input_file(2);
  }

  [[nodiscard]] InputFile input_file(std::size_t index) const {
    InputFile file{*paths_.at(index)};
    if (const auto text = for_file(index, "--skip-rows", skip_rows_)) {
      file.options.skip_rows = count_from("--skip-rows", *text);
    }
    if (const auto text = for_file(index, "--skip-cols", skip_cols_)) {
      file.options.skip_cols = count_from("--skip-cols", *text, 0, std::numeric_limits<int>::max());
    }
    if (const auto text = for_file(index, "--decimal", decimal_)) {
      const bool is_point = is_first_choice("--decimal", *text, "point", "comma");
      file.options.decimal = is_point ? DecimalMark::point : DecimalMark::comma;
    }
    if (const auto text = for_file(index, "--totals", totals_))
      file.options.skips_totals = is_first_choice("--totals", *text, "skip", "keep");
    if (const auto text = for_file(index, "--comments", comments_))
      file.options.has_comments = is_first_choice("--comments", *text, "on", "off");
    return file;
  }

  // One value serves all files; a list has one for each, which may be "auto".
  [[nodiscard]] std::optional<std::string> for_file(std::size_t index, std::string_view flag,
                                                    const std::optional<std::string>& list) const {
    if (!list) return std::nullopt;
    const std::vector<std::string> values = comma_separated(*list);
    const std::size_t files = paths_[2] ? 3 : 2;
    if (values.size() != 1 && values.size() != files) {
      throw InputError(fmt::format("{} needs one value, or one for each of the {} files", flag, files));
    }
    const std::string& value = values[values.size() == 1 ? 0 : index];
    if (value == "auto") return std::nullopt;
    return value;
  }

  // The library would read the variable itself, but the checker and the demo need to know the outcome,
  // and a sweep needs a context without its `threads`.
  void choose_options() {
    const std::string defaults = detail::environment_variable("HETERO_OPTIONS").value_or("");
    try {
      parse_options(defaults);
    } catch (const Error& error) {
      throw InputError(fmt::format("in HETERO_OPTIONS: {}", error.what()));
    }
    detail::set_environment_variable("HETERO_OPTIONS", std::nullopt);
    if (!defaults.empty()) request_.command_line = fmt::format("HETERO_OPTIONS={} ", shell_word(defaults));
    request_.options_text = defaults + option_pairs_;
    request_.options = parse_options(request_.options_text);
  }

  static constexpr const char* commands_group = "Instead of multiplying";
  static constexpr const char* options_group = "Library options (HETERO_OPTIONS sets their defaults)";

  CLI::App app_{"Computes C = alpha * A * B + beta * C, split between OpenCL devices and CPU threads.",
                "hetero_gemm"};
  std::string group_;  // of the flags being added
  Request request_;
  std::set<std::int64_t> sizes_;
  std::optional<std::int64_t> m_, n_, k_, seed_;
  std::array<std::optional<std::string>, 3> paths_;
  std::optional<std::string> skip_rows_, skip_cols_, decimal_, totals_, comments_, dump_folder_;
  bool list_devices_ = false;
  bool doctor_ = false;
  bool tune_ = false;
  std::string option_pairs_;
};

}  // namespace

std::optional<Request> parse_arguments(int count, const char* const* arguments) {
  return ArgumentParser().parse(count, arguments);
}

}  // namespace hetero::cli
