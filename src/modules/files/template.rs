//! `template`

use super::paths;
use super::placement::{Destination, Placement, Spot};
use super::source::{Source, local_bits};
use crate::error::Result;
use crate::files::encoding::Encoding;
use crate::modules::{
    Call, Context, Decision, Module, Outcome, Payload, Place, Resource, arguments, choices,
};
use crate::template::{FileOptions, Syntax};

pub const MODULE: Module = Module::resource::<Template>(
    "ansible.builtin.template",
    "Render a Jinja template into a file on the host.",
    Place::Host,
)
.rehearsable()
.carries(Payload::Template("src"));

choices! { enum Newline { Unix = r"\n" | "\n", Mac = r"\r" | "\r", Dos = r"\r\n" | "\r\n" } }

arguments! {
    struct Template {
        /// The template, looked for in `templates/`.
        src: String,
        destination: Destination,
        /// Remove the first newline after a statement.
        trim_blocks: bool = default("true"),
        /// Remove the indentation before a statement.
        lstrip_blocks: bool = default("false"),
        /// How the file's lines end.
        newline_sequence: Newline = default(r"\n"),
        /// The file's encoding: `utf-8`, `latin-1`, `ascii` or `utf-16`.
        output_encoding: String = default("utf-8"),
        /// What starts a statement.
        block_start_string: String = default("{%").not_null(),
        /// What ends a statement.
        block_end_string: String = default("%}").not_null(),
        /// What starts an expression.
        variable_start_string: String = default("{{").not_null(),
        /// What ends an expression.
        variable_end_string: String = default("}}").not_null(),
        /// What starts a comment.
        comment_start_string: String = default("{#").not_null(),
        /// What ends a comment.
        comment_end_string: String = default("#}").not_null(),
    }
}

impl Resource for Template {
    type Observed = (Spot, Source);
    type Plan = Placement;

    async fn observe(&self, context: &Context) -> Result<(Spot, Source)> {
        let path = context.find_file("templates", &self.src)?;
        let dest = Some(self.destination.dest.as_written().to_owned());
        let options = FileOptions { syntax: self.syntax(), src: Some(self.src.clone()), dest };
        let text = context.services.templar.render_file(&path, &options, &context.scope)?;
        let bytes =
            Encoding::named(if self.output_encoding.is_empty() { "utf-8" } else { &self.output_encoding })?
                .encode(&text)?;
        let source = Source { origin: Some(path.display().to_string()), ..Source::bytes(bytes) };
        self.destination
            .observe_for(context, source, Some(paths::file_name(&self.src)), Some(local_bits(&path)?))
            .await
    }

    fn decide(&self, (place, source): (Spot, Source)) -> Result<Decision<Placement>> {
        self.destination.decide(place, source)
    }

    fn edited_files(&self, plan: &Placement) -> Vec<String> {
        plan.edited_files()
    }

    async fn apply(&self, plan: Placement, call: &Call, outcome: &mut Outcome) -> Result<()> {
        self.destination.apply(plan, call, outcome).await
    }
}

impl Template {
    fn syntax(&self) -> Syntax {
        let newline = match self.newline_sequence {
            Newline::Unix => "\n",
            Newline::Mac => "\r",
            Newline::Dos => "\r\n",
        };
        Syntax {
            block_start: self.block_start_string.clone(),
            block_end: self.block_end_string.clone(),
            variable_start: self.variable_start_string.clone(),
            variable_end: self.variable_end_string.clone(),
            comment_start: self.comment_start_string.clone(),
            comment_end: self.comment_end_string.clone(),
            newline_sequence: newline.to_owned(),
            trim_blocks: self.trim_blocks,
            lstrip_blocks: self.lstrip_blocks,
            ..Syntax::default()
        }
    }
}
