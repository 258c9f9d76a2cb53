#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "cli/commands.hpp"
#include "cli/invocation.hpp"
#include "inspect/audit/maintenance.hpp"
#include "inspect/audit/nvidia.hpp"
#include "inspect/audit/reports.hpp"
#include "inspect/audit/vex.hpp"
#include "inspect/subject.hpp"
#include "model/lock/lock.hpp"
#include "model/lock/lock_file.hpp"
#include "project/fix.hpp"
#include "project/lock.hpp"
#include "project/open_project.hpp"
#include "util/json.hpp"
#include "util/sync.hpp"

namespace ingot::cli {
namespace {

/// One image to audit, with its part of the manifest if there is one.
struct AuditTarget {
    inspect::Audit audit;
    fs::path project;
    std::optional<Manifest> manifest;
};

std::vector<AuditTarget> audit_targets(Invocation& invocation, const std::string& path) {
    const Contents contents(invocation.store());
    inspect::SubjectFilter filter = invocation.subject_filter();
    filter.with_bundled = true;
    std::vector<AuditTarget> targets;
    std::optional<project::OpenProject> opened;
    for (inspect::Subject& subject :
         inspect::open_subject(path, filter, contents, invocation.reporter())) {
        AuditTarget& target = targets.emplace_back();
        target.audit = {
            .inventory = std::move(subject.inventory), .file = path, .identity = subject.identity};
        const std::optional<LockedImage>& lock = target.audit.inventory.lock;
        if (!lock || !fs::is_regular_file(subject.manifest)) continue;
        target.audit.file = lock_path(subject.manifest);
        target.project = subject.manifest;
        if (!opened) opened = project::open_project(subject.manifest, invocation.variables());
        for (const Manifest& image : opened->project.images) {
            if (image.variant == lock->variant && image.arch == lock->arch) target.manifest = image;
        }
    }
    return targets;
}

/// A lock does not show what a hook installs.
void note_hooks(inspect::Audit& audit, const Manifest& manifest) {
    for (const auto& [name, hook] : manifest.hooks) {
        if (hook.origin.is_builtin()) continue;
        audit.not_assessed.push_back({fmt::format(
            "the hook `{}` may install software, which only an audit of the built image finds",
            name)});
    }
    if (manifest.parent && manifest.parent->manifest) note_hooks(audit, *manifest.parent->manifest);
}

const Strings report_formats = {"text", "json", "sarif", "html", "openvex"};

class AuditCommand : public Command {
public:
    std::vector<Argument> arguments() override {
        return {
            {"SUBJECT",
             "Manifests, lock files, images or root folders to audit (default: ingot.toml)",
             &subjects_},
            {"--osv",
             "Read OSV records from this folder, zip or file instead of osv.dev; may be repeated",
             &osv_},
            {"--extra", "Additional OSV records, or a table of NVIDIA's bulletins; may be repeated",
             &extra_},
            {"--vex", "An OpenVEX document whose statements waive findings", &vex_},
            {"--fail-on",
             "What fails the audit, separated by commas: a severity, fixable, stages, outdated, "
             "gone, end-of-life, key-expiry, no-data, not-assessed or none (default: "
             "low,fixable,gone,end-of-life,no-data)",
             &fail_on_},
            {"--policy", "A TOML file with fail-on, max-age-days, deny-licenses and waivers",
             &policy_file_},
            {"--fix", "Update the lock just enough to fix the vulnerabilities that have a fix",
             &fix_},
            {"--format",
             "The report's format: text, json, sarif, html or openvex (default: from the name "
             "after -o)",
             &format_, report_formats},
            {"-o,--output", "Write the report to this file", &output_}};
    }

    int run(Invocation& invocation) override {
        take_options(invocation);
        invocation.session(fix_);
        std::vector<AuditTarget> targets = open_targets(invocation);
        if (fix_) {
            for (const std::string& subject : subjects_) {
                fix(invocation, subject);
                follow_parents(invocation, targets);
                targets = open_targets(invocation);
            }
        }
        std::vector<inspect::Audit> audits;
        Strings failures;
        for (AuditTarget& target : targets) {
            inspect::Audit& audit = target.audit;
            advisories_->assess(audit, now_, policy_.max_age_days);
            if (target.manifest) note_hooks(audit, *target.manifest);
            inspect::audit_maintenance(audit, target.manifest ? &*target.manifest : nullptr,
                                       {invocation.settings(), invocation.session().tools().fetcher,
                                        invocation.store(), invocation.reporter(), now_});
            for (const std::string& reason : policy_for(target.manifest).apply(audit, now_)) {
                failures.push_back(fmt::format("{}: {}", audit.inventory.label, reason));
            }
            if (fix_ && target.manifest) {
                for (const std::string& line : project::why_unfixed(*target.manifest, audit)) {
                    unfixed_.push_back(fmt::format("{}: {}", audit.inventory.label, line));
                }
            }
            audits.push_back(std::move(audit));
        }
        report(invocation, audits, failures);
        if (failures.empty()) return 0;
        throw CheckError("the audit failed:\n  " + join(failures, "\n  "),
                         fix_ ? "Loosen the pin that blocks the fix, or accept the finding with "
                                "`[waive.ID]` in the manifest."
                              : "Run `ingot audit --fix` to update the lock, or accept a finding "
                                "with `[waive.ID]` in the manifest.");
    }

private:
    void take_options(const Invocation& invocation) {
        if (subjects_.empty()) subjects_ = {"ingot.toml"};
        if (output_ == "-") output_.clear();
        const std::string extension = split(output_, '.').back();
        if (format_.empty() && invocation.flags().json) format_ = "json";
        if (format_.empty()) format_ = contains(report_formats, extension) ? extension : "text";
        if (!contains(report_formats, format_)) {
            throw InputError(fmt::format("there is no report format `{}`", format_),
                             "Choose text, json, sarif, html or openvex.");
        }
        if (invocation.flags().json && format_ != "json" && output_.empty()) {
            throw InputError(
                fmt::format("--json and --format {} would both write to standard output", format_),
                "Leave one out, or add `-o FILE`.");
        }
        if (!policy_file_.empty()) policy_ = inspect::read_audit_policy(policy_file_);
        for (const std::string& path : vex_) policy_.waivers.merge(inspect::read_openvex(path));
        if (!fail_on_.empty()) policy_.set_fail_on(fail_on_, {"--fail-on"});
    }

    /// Also reads the advisories, unless those at hand cover the same packages.
    std::vector<AuditTarget> open_targets(Invocation& invocation) {
        std::vector<AuditTarget> targets;
        for (const std::string& subject : subjects_) {
            for (AuditTarget& target : audit_targets(invocation, subject)) {
                if (fix_ && target.project.empty()) {
                    throw InputError(
                        fmt::format("--fix needs a manifest, and {} has none", subject),
                        "Name the manifest that it was built from.");
                }
                targets.push_back(std::move(target));
            }
        }
        const auto is_covered = [&](const AuditTarget& target) {
            return advisories_->covers(target.audit.inventory);
        };
        if (advisories_ && std::ranges::all_of(targets, is_covered)) return targets;
        advisories_ =
            std::make_unique<inspect::Advisories>(invocation.store(), invocation.settings().jobs);
        for (const AuditTarget& target : targets) advisories_->track(target.audit.inventory);
        advisories_->read_bulletins(inspect::builtin_bulletins());
        for (const Strings* paths : {&osv_, &extra_}) {
            for (const std::string& path : *paths) advisories_->read(path, invocation.reporter());
        }
        if (osv_.empty())
            advisories_->download(invocation.session().tools().fetcher, invocation.reporter());
        return targets;
    }

    [[nodiscard]] inspect::AuditPolicy policy_for(const std::optional<Manifest>& manifest) const {
        inspect::AuditPolicy policy = policy_;
        if (manifest) policy.waivers.insert(manifest->waivers.begin(), manifest->waivers.end());
        return policy;
    }

    void fix(Invocation& invocation, const std::string& subject) {
        const fs::path path = audit_targets(invocation, subject).at(0).project;
        if (!fixed_projects_.insert(fs::canonical(path)).second) return;
        for (const project::LockChange& change :
             project::fix_project(invocation.session(), path, *advisories_, policy_, now_)) {
            keep(path, change);
        }
    }

    /// A child's lock is out of date once its parent's has been fixed.
    void follow_parents(Invocation& invocation, const std::vector<AuditTarget>& targets) {
        for (const AuditTarget& target : targets) {
            if (changes_.empty() || !target.manifest || !target.manifest->parent ||
                !target.manifest->parent->manifest)
                continue;
            const project::LockResult result =
                project::lock_project(invocation.session(), target.project, {}, false);
            for (const project::LockChange& change :
                 project::lock_changes(result.before.value_or(Lock()), result.after))
                keep(target.project, change);
        }
    }

    void keep(const fs::path& manifest, const project::LockChange& change) {
        const std::string prefix = change.ecosystem->prefix();
        const std::string lock = lock_path(manifest);
        const auto shown = [](const std::string& text) { return text.empty() ? "absent" : text; };
        change_lines_ += fmt::format("{} ({}): {}{} {} -> {}\n", lock, change.image, prefix,
                                     change.name, shown(change.from), shown(change.to));
        changes_.emplace_back(Value::Table{{"lock", lock},
                                           {"image", change.image},
                                           {"name", prefix + change.name},
                                           {"from", or_null(change.from)},
                                           {"to", or_null(change.to)}});
    }

    void report(Invocation& invocation, const std::vector<inspect::Audit>& audits,
                const Strings& failures) {
        Value json = inspect::audit_json(audits);
        json.table()["failed"] = !failures.empty();
        json.table()["failures"] = failures;
        if (fix_) json.table()["fix"] = Value::Table{{"changes", changes_}, {"unfixed", unfixed_}};
        std::string fixes = fix_ && changes_.empty() ? "No lock changed\n" : change_lines_;
        for (const std::string& line : unfixed_) fixes += line + '\n';
        std::string text;
        if (format_ == "text") text = fixes + inspect::audit_text(audits);
        if (format_ == "json") text = to_json(json, 2) + '\n';
        if (format_ == "sarif")
            text = to_json(inspect::audit_sarif(audits, INGOT_VERSION), 2) + '\n';
        if (format_ == "html") text = inspect::audit_html(audits, now_, policy_.text());
        if (format_ == "openvex") text = to_json(inspect::audit_openvex(audits, now_), 2) + '\n';
        if (!output_.empty()) {
            write_result_file(output_, text);
            text = fmt::format("{}Wrote {}\n", fixes, output_);
        } else if (fix_ && format_ != "text" && format_ != "json") {
            invocation.reporter().note(trim(fixes));
        }
        invocation.print(json, text);
    }

    Strings subjects_;
    Strings osv_;
    Strings extra_;
    Strings vex_;
    Strings fail_on_;
    std::string policy_file_;
    std::string format_;
    std::string output_;
    bool fix_ = false;

    std::int64_t now_ = std::time(nullptr);
    inspect::AuditPolicy policy_;
    std::unique_ptr<inspect::Advisories> advisories_;
    std::set<fs::path> fixed_projects_;
    Value::Array changes_;
    std::string change_lines_;
    Strings unfixed_;
};

}  // namespace

std::unique_ptr<Command> audit_command() {
    return std::make_unique<AuditCommand>();
}

}  // namespace ingot::cli
