#pragma once

#include "check/lint.hpp"

namespace ingot {

inline void report_warnings(const Image& image, const BuildInput& input) {
    for (const Finding& finding : image_findings(image, input)) {
        const std::string text =
            finding.origin.str() + ": " + finding.reason + " [" + finding.id + "]";
        if (finding.level == Finding::Level::note) {
            input.tools.reporter.detail(text);
        } else {
            input.tools.reporter.warn(text);
        }
    }
}

}  // namespace ingot
