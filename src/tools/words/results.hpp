#pragma once

#include <whereon/profile.hpp>
#include <whereon/tune.hpp>

#include "tools/words/summary.hpp"

// The tools' results as people read them, and the phrases that they share.
namespace whereon::tools {

/// These serve the terminal and the page alike.
std::string view(const Benchmark& benchmark, Sheet sheet = Sheet());
std::string view(const TimeProfile& profile, Sheet sheet = Sheet());
std::string view(const TunedRecording& recording, Sheet sheet = Sheet());
std::string view(const TuneResult& result);

std::string three_digits(double value);
/// "1.23 ms", or "-".
std::string duration_text(std::optional<double> seconds);
/// "1.52× faster (1.41–1.60)" or "no difference (0.99×, noise ±3%)". `less` and `more` are the
/// words for a ratio under and over 1.
std::string ratio_text(const std::optional<Ratio>& ratio, const char* less, const char* more);
/// "cuda, cpu; fp16; 2 threads; cache hit".
std::string where_text(const Report& report);

/// Says which inputs were made up, if any were.
void add_made_up(Sheet& sheet, const std::vector<Case>& cases);
/// The layers that stay in `precision`, by reason.
void add_left(Sheet& sheet, const std::vector<LeftLayer>& left, const std::string& precision);

struct PlotRow {
  struct Bar {
    double from;
    double to;
    double height = 14;
    bool is_light = false;
  };
  std::string name;
  /// Its verdict gives the colour.
  std::optional<Ratio> ratio;
  std::vector<Bar> bars;
};

/// Rows of bars over an axis that starts at zero, as HTML. Empty if there is nothing to draw.
std::string plot(std::string_view title, const std::vector<PlotRow>& rows,
                 std::string (*label)(std::optional<double>) = duration_text);

}  // namespace whereon::tools
