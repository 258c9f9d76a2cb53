#include "cli/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ingot {

void Timeline::add(std::string label, Clock::time_point start) {
    phases_.push_back(ending_now(std::move(label), start));
}

Timeline::Phase Timeline::ending_now(std::string label, Clock::time_point start) const {
    constexpr std::chrono::milliseconds unit(1);
    return {std::move(label), (start - origin_) / unit, (Clock::now() - start) / unit};
}

std::vector<Timeline::Phase> Timeline::all() const {
    std::vector<Phase> phases = phases_;
    std::stable_sort(phases.begin(), phases.end(),
                     [](const Phase& a, const Phase& b) { return a.start_ms < b.start_ms; });
    phases.push_back(ending_now("Total", origin_));
    return phases;
}

Value Timeline::json() const {
    Value::Array items;
    for (const auto& [label, start, duration] : all()) {
        items.emplace_back(
            Value::Table{{"phase", label}, {"start_ms", start}, {"duration_ms", duration}});
    }
    return items;
}

std::string Timeline::text() const {
    const auto seconds = [](std::int64_t milliseconds) {
        return static_cast<double>(milliseconds) / 1000;
    };
    std::string table = fmt::format("\n{:<30} {:>9} {:>9}\n", "Phase", "Start, s", "Took, s");
    for (const auto& [label, start, duration] : all()) {
        table +=
            fmt::format("{:<30} {:>9.2f} {:>9.2f}\n", label, seconds(start), seconds(duration));
    }
    return table;
}

}  // namespace ingot
