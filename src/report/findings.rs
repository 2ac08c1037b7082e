//! What `rplay doctor PLAYBOOK` found: one entry for each thing, with the places that use it.

use super::console::{Colour, Console};
use crate::config::Config;
use crate::engine::{Finding, Standing};
use crate::secrets::Masker;

/// `findings` are sorted. Something native gets its first place only, unless the output is verbose.
pub fn print_findings(findings: &[Finding], config: &Config, masker: &Masker) {
    let console = Console::new(config);
    let mut lines = Vec::new();
    for uses in
        findings.chunk_by(|one, other| (one.standing, &one.subject) == (other.standing, &other.subject))
    {
        let (first, rest) = (&uses[0], &uses[1..]);
        let (colour, label) = match first.standing {
            Standing::Native => (Colour::Green, "native "),
            Standing::Bridged => (Colour::Yellow, "bridged"),
            Standing::Unknown => (Colour::Purple, "unknown"),
            Standing::NeedsCompat => (Colour::Red, "compat "),
            Standing::Missing => (Colour::Red, "missing"),
        };
        let head = format!("{}  {}", console.paint(colour, label), first.subject);
        if first.standing == Standing::Native && config.verbosity == 0 {
            let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            lines.push(format!("{head}  {}{more}", first.position.brief()));
            continue;
        }
        lines.push(head);
        lines.extend(uses.iter().map(|finding| format!("           {}", finding.position.brief())));
        lines.extend(first.hint.iter().map(|hint| format!("           Hint: {hint}")));
    }
    let count = |standing| findings.iter().filter(|finding| finding.standing == standing).count();
    lines.push(format!(
        "\nUses: {} native, {} bridged, {} unknown, {} needing --compat, {} missing",
        count(Standing::Native),
        count(Standing::Bridged),
        count(Standing::Unknown),
        count(Standing::NeedsCompat),
        count(Standing::Missing),
    ));
    Console::print(&masker.mask(&lines.join("\n")));
}
