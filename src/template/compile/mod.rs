//! Turns a Jinja template into one that minijinja runs with Python's meaning.
//!
//! This folder is the only user of minijinja's unstable `machinery`, which is why its version is pinned.

mod blocks;
mod expressions;
mod lines;
mod literals;
mod loops;
pub mod outline;
mod prepare;
mod references;
mod shadows;
mod statements;
mod syntax;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use minijinja::machinery::{ast, parse};

pub use literals::python_literal;
pub use loops::{Ending, LOOP};
pub use references::{Piece, Step};
pub use syntax::{HEADER, Syntax};

use crate::error::{Error, Position, Result, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// A YAML value. Backslashes in strings inside `{{ }}` are literal.
    Inline,
    /// An expression without braces, where backslashes are literal too.
    Expression,
    /// An expression without braces, whose strings are unescaped and may hold templates.
    Condition,
    File,
    Included,
    /// Imported without context, so it sees only its own variables.
    Isolated,
}

impl Mode {
    pub fn gives_text(self) -> bool {
        !matches!(self, Self::Expression | Self::Condition)
    }
}

pub struct Program {
    pub mode: Mode,
    /// With the header applied. Included templates inherit it.
    pub syntax: Syntax,
    /// Jinja drops a final newline, and Ansible then restores as many as the source had.
    pub final_newlines: usize,
    /// What it restores them with, whatever the header says.
    pub final_newline: String,
    pub body: Body,
}

pub enum Body {
    /// Only text and plain references, which need no interpreter.
    Pieces(Vec<Piece>),
    Lowered(Lowered),
}

pub struct Lowered {
    /// What minijinja knows the template by.
    pub name: String,
    pub source: String,
    pub includes_others: bool,
    /// For a file: where each statement starts in `source`, and where the user wrote it.
    places: Vec<(usize, Position)>,
}

impl Lowered {
    pub fn position(&self, offset: usize) -> Option<&Position> {
        let after = self.places.partition_point(|(start, _)| *start <= offset);
        self.places.get(after.checked_sub(1)?).map(|(_, position)| position)
    }
}

/// Writes the lowered source. `statements` and `expressions` hold its methods.
struct Writer<'a> {
    source: &'a str,
    mode: Mode,
    syntax: &'a Syntax,
    file: Option<&'a File>,
    out: String,
    places: Vec<(usize, Position)>,
    includes_others: bool,
    keep_backslashes: bool,
    /// Whether strings that hold `{{ }}` are templated, as they are in conditions and lookup terms.
    template_strings: bool,
    read_names: HashSet<String>,
    assigned_names: HashSet<String>,
    /// In an isolated template, the only variables that exist.
    visible_names: Option<HashSet<String>>,
    depth: usize,
    /// The names that enclosing loops, macros and `with` blocks have bound. `None` outside all of them.
    local_names: Option<Vec<String>>,
    /// Names that the last statement has bound outside all of those.
    new_top_names: Vec<String>,
    has_blocks: bool,
    /// Whether the coming `self.name()` has already been written before its statement.
    block_is_called: bool,
    shadows: shadows::Shadows,
    loops: usize,
    /// The name of the loop that `break` would leave.
    walk: Option<String>,
    in_macro: bool,
    /// After `extends`, text and blocks do not print where they stand.
    is_silent: bool,
    in_branch: bool,
    /// Blocks that stand in macros, with their places. minijinja takes them only outside.
    moved_blocks: Vec<(String, Vec<(usize, Position)>)>,
}

struct File {
    source: Arc<Source>,
    header_lines: u32,
}

impl File {
    /// minijinja counts lines from 1 and columns from 0.
    fn position(&self, line: usize, column: usize) -> Position {
        Position::new(&self.source, line as u32 + self.header_lines, column as u32 + 1)
    }
}

pub fn compile(
    name: String,
    original: &str,
    mode: Mode,
    syntax: &Syntax,
    path: Option<&Path>,
) -> Result<Program> {
    let final_newline = syntax.newline_sequence.clone();
    let mut syntax = syntax.clone();
    let mut file = path.map(|path| File { source: quotable(path, original), header_lines: 0 });
    let is_expression = !mode.gives_text();
    let mut body = original;
    if matches!(mode, Mode::Inline | Mode::File) {
        body = syntax
            .read_header(body)
            .map_err(|error| error.at(&file.as_ref().map(|file| file.position(1, 0))))?;
        file.iter_mut().for_each(|file| file.header_lines = u32::from(body.len() < original.len()));
    }
    let body = body.replace("\r\n", "\n").replace('\r', "\n");
    let source = if is_expression { format!("{{{{ {body} }}}}") } else { lines::expand(body, &syntax)? };
    let build = |source: &str| build(&name, source, mode, &syntax, file.as_ref());
    let body = build(&source).or_else(|error| match prepare::repair(&source, &syntax) {
        Some(repaired) => build(&repaired),
        None => Err(error),
    });
    let has_braces = is_expression && crate::template::is_template(original);
    let body = body.map_err(|error| {
        error.with_hint(has_braces.then_some("this is already an expression: remove the {{ }}"))
    })?;
    let final_newlines =
        if is_expression { 0 } else { original.len() - original.trim_end_matches('\n').len() };
    Ok(Program { mode, syntax, final_newlines, final_newline, body })
}

fn build(name: &str, source: &str, mode: Mode, syntax: &Syntax, file: Option<&File>) -> Result<Body> {
    let config = syntax.to_config()?;
    let masked = blocks::disguise(prepare::mask_escapes(source), &config);
    prepare::check_size(&masked, &config)?;
    let tree = parse(&masked, name, config).map_err(|error| syntax_error(&error, source, file))?;
    let statements = match &tree {
        ast::Stmt::Template(template) => &template.children[..],
        other => std::slice::from_ref(other),
    };
    if matches!(mode, Mode::Expression | Mode::Condition) && statements.len() != 1 {
        return Err(Error::failed("syntax error in the expression: unexpected }}"));
    }
    let new_writer = |visible_names| Writer {
        source,
        mode,
        syntax,
        file,
        out: String::new(),
        places: Vec::new(),
        includes_others: false,
        keep_backslashes: false,
        template_strings: mode == Mode::Condition,
        read_names: HashSet::new(),
        assigned_names: HashSet::new(),
        visible_names,
        depth: 0,
        local_names: None,
        new_top_names: Vec::new(),
        has_blocks: source.contains("endblock") || source.contains("self."),
        block_is_called: false,
        shadows: Default::default(),
        loops: 0,
        walk: None,
        in_macro: false,
        is_silent: false,
        in_branch: false,
        moved_blocks: Vec::new(),
    };
    let mut writer = new_writer(None);
    if file.is_none()
        && let Some(pieces) = writer.pieces(statements)
    {
        return Ok(Body::Pieces(pieces));
    }
    writer.with_shadows(|writer| writer.statements(statements))?;
    if mode == Mode::Isolated {
        writer = new_writer(Some(writer.assigned_names));
        writer.with_shadows(|writer| writer.statements(statements))?;
    }
    writer.write_postponed();
    let Writer { out, places, includes_others, .. } = writer;
    Ok(Body::Lowered(Lowered { name: name.to_owned(), source: out, includes_others, places }))
}

/// The lines of a template that Vault encrypted must not appear in errors.
fn quotable(path: &Path, text: &str) -> Arc<Source> {
    match std::fs::read(path) {
        Ok(bytes) if !crate::secrets::vault::is_encrypted(&bytes) => Source::new(path, text),
        _ => Source::secret(path),
    }
}

fn syntax_error(error: &minijinja::Error, source: &str, file: Option<&File>) -> Error {
    let before = error.range().and_then(|range| source.get(..range.start)).unwrap_or(source);
    let line = before.split('\n').count();
    let column = before.rsplit('\n').next().unwrap_or_default().chars().count();
    let place = if file.is_none() && line > 1 { format!(" at its line {line}") } else { String::new() };
    Error::failed(format!(
        "syntax error in the template{place}: {}",
        error.detail().unwrap_or("it cannot be read")
    ))
    .at(&file.map(|file| file.position(line, column)))
}
