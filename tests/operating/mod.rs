//! What an operator sees and steers: output, plans, resuming and inspection.

mod answers;
mod blocking;
mod growth;
mod inspection;
mod output;
mod resume;
mod resume_doubts;
mod resume_generated;
mod site;
mod terminal;
mod update;
