//! What an operator sees and steers: output, plans, resuming and inspection.

mod inspection;
mod output;
mod resume;
mod site;
mod terminal;
