// A few cases leave most of a model untouched, such as most rows of its tables.
#include "tools/verify/check.hpp"

#include <utility>

#include "core/caller.hpp"
#include "core/text.hpp"
#include "tools/random_inputs.hpp"

namespace whereon::tools {
namespace {

constexpr std::uint64_t kLeastDraws = 3;
// As long as most text models take, so that their table of positions is covered too.
constexpr std::int64_t kLongText = 512;

class Sweep {
 public:
  Sweep(const Reference& reference, const ModelUnderTest& subject, ChildSession& tested,
        Verification& result)
      : subject_(subject),
        reference_(reference.settings.value(), reference.model),
        trusted_(subject.start(reference_)),
        tested_(tested),
        result_(result) {}

  void redraw(double seconds) {
    const Stopwatch watch;
    const std::size_t index = subject_.cases.size() - 1;
    Tensors like = subject_.inputs[index];
    std::uint64_t draws = 0;
    if (auto longer = long_text(); longer && check(draw(*longer, 0), index)) {
      like = std::move(*longer);
      ++draws;
    }
    std::uint64_t needed = kLeastDraws;
    for (const auto& [name, rows] : tables(like))
      needed = std::max<std::uint64_t>(needed, (rows + like[name].size() - 1) / like[name].size());
    std::uint64_t compared = draws;
    for (; draws < needed && (draws < kLeastDraws || watch.seconds() < seconds) && !has_failed_;
         ++draws)
      compared += check(draw(like, draws), index) ? 1 : 0;

    for (const auto& [name, rows] : tables(like)) {
      const std::uint64_t reached = compared * like[name].size();
      if (has_failed_ || std::cmp_greater_equal(reached, rows)) continue;
      result_.diagnostics.push_back(
          {Level::warning, "table_not_covered",
           strf("{} reached only {} of its table's {} rows; give larger "
                "sizes with {}, or raise {}",
                quote(name), reached, rows, by_caller("--dim", "dims"), spelled("time_limit"))});
    }
  }

 private:
  const std::vector<std::string>& made_up() const { return subject_.cases.back().made_up; }

  model::TableRows tables(const Tensors& inputs) const {
    auto rows = subject_.rows;
    std::erase_if(rows, [&](const auto& table) {
      return !contains(made_up(), table.first) || inputs[table.first].size() == 0;
    });
    return rows;
  }

  std::optional<Tensors> long_text() const {
    const auto is_text = [](const ValueInfo& input) {
      return input.shape && input.shape->size() <= 2;
    };
    if (!subject_.sizes_are_guessed || subject_.rows.empty() ||
        !std::ranges::all_of(subject_.info.inputs, is_text))
      return std::nullopt;
    Tensors inputs;
    add_random_inputs(subject_.info, subject_.rows, {}, 0, inputs, kLongText);
    return inputs;
  }

  Tensors draw(const Tensors& like, std::uint64_t number) {
    Tensors inputs;
    for (const auto& [name, tensor] : like) {
      inputs.add(name, contains(made_up(), name) ? draw_again(name, tensor.dtype(), tensor.shape(),
                                                              subject_.rows, number, generator_)
                                                 : tensor);
    }
    return inputs;
  }

  // False if the reference itself does not take these inputs.
  bool check(const Tensors& inputs, std::size_t index) {
    Tensors expected;
    try {
      expected = trusted_.outputs_for(inputs);
    } catch (const CrashOrHang&) {
      trusted_ = subject_.start(reference_);
      return false;
    } catch (const Error&) {
      return false;
    }
    const Tensors actual = tested_.outputs_for(inputs);
    for (OutputCheck& each : result_.outputs) {
      if (each.case_index != index || each.problem) continue;
      compare(actual[each.name], expected[each.name], result_.tolerance, result_.runs, each);
      if (each.problem) each.problem = "on other random values, " + *each.problem;
      has_failed_ = has_failed_ || each.problem;
    }
    return true;
  }

  const ModelUnderTest& subject_;
  const Contender reference_;
  ChildSession trusted_;
  ChildSession& tested_;
  Verification& result_;
  std::mt19937_64 generator_{1};  // NOLINT(bugprone-random-generator-seed): a result must repeat
  bool has_failed_ = false;
};

}  // namespace

void try_other_values(const Reference& reference, const ModelUnderTest& subject,
                      ChildSession& tested, const Thoroughness& how, Verification& result) {
  if (!reference.settings || subject.cases.back().made_up.empty() || result.outputs.empty() ||
      std::ranges::any_of(result.outputs,
                          [](const OutputCheck& check) { return check.problem.has_value(); }))
    return;
  Sweep(reference, subject, tested, result).redraw(how.seconds);
}

}  // namespace whereon::tools
