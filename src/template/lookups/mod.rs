//! Lookups: `lookup(...)`, `query(...)` and the `with_` loops. They run on the controller.

mod files;
mod inline;
mod lists;
mod passwords;
mod programs;
mod secret_files;
mod sequence;
mod tables;
mod url;
mod variables;

use super::call::Call;
use super::context::Context;
use super::plugins::{self, BUILTIN, Collection};
use super::term::Term;
use crate::error::{Error, ErrorKind, Result};
use crate::warnings::warn;

/// The call's positional arguments are the terms.
pub type Lookup = fn(&Call) -> Result<Vec<Term>>;

pub const COLLECTIONS: &[Collection<Lookup>] = &[
    Collection {
        names: BUILTIN,
        tables: &[
            files::LOOKUPS,
            lists::LOOKUPS,
            programs::LOOKUPS,
            tables::LOOKUPS,
            variables::LOOKUPS,
            &[("password", passwords::password), ("sequence", sequence::sequence), ("url", url::fetch)],
        ],
    },
    Collection {
        names: &["community.general", "ansible.builtin"],
        tables: &[
            lists::COMMUNITY_LOOKUPS,
            &[("random_string", passwords::random_string), ("merge_variables", variables::merge_variables)],
        ],
    },
    Collection { names: &["community.sops"], tables: &[&[("sops", secret_files::read_sops)]] },
    Collection { names: &["kubernetes.core"], tables: &[&[("kustomize", programs::kustomize)]] },
    Collection { names: &["rplay.builtin"], tables: &[&[("dotenv", secret_files::read_dotenv)]] },
];

/// Those that run no program, write nothing and wait for nothing.
pub const ONLY_READ: &str = "cartesian config csvfile dict env file fileglob first_found flattened indexed_items ini \
    inventory_hostnames items list nested sequence subelements template together varnames vars";

/// `lookup(name, terms...)`, or `query` if `want_list`.
pub fn invoke(call: &Call<'_>, want_list: bool) -> Result<Term> {
    crate::gate::rehearsal::forbid()?;
    let name = call.positional.first().ok_or_else(|| Error::failed("the lookup's name is missing"))?;
    let lookup = plugins::lookup(&call.context.services, name.string()?)?;
    let mut call = call.skip(1);
    // As in Ansible, an option that is `none` has its default.
    call.named.retain(|(_, value)| !value.is_none() || matches!(lookup.native_name(), "" | "sequence"));
    call.named.retain(|(name, _)| !want_list || name != "wantlist");
    // `env` may be given `default=undef()`, and only Ansible knows which of its lookups take such values.
    if let Some(fault) = call.first_fault().filter(|_| !matches!(lookup.native_name(), "env" | "")) {
        return Ok(fault.clone());
    }
    let want_list = call.take("wantlist").flag(want_list)?;
    let on_error = call.take("errors").choice(&["strict", "warn", "ignore"])?;
    let mut found = match check_default(&call, lookup.native_name()).and_then(|()| lookup.run(&call)) {
        Ok(found) => found,
        Err(_)
            if lookup.native_name().is_empty()
                && let Some(fault) = call.first_fault() =>
        {
            return Ok(fault.clone());
        }
        Err(error) if error.kind() == ErrorKind::Undefined => return Ok(error.into()),
        Err(error) if on_error == "strict" => return Err(error),
        // Ansible's message would quote the terms.
        Err(_) if let Err(fault) = call.inspect_deeply() => return Ok(fault.into()),
        Err(error) => {
            if on_error == "warn" {
                warn(error);
            }
            return Ok(if want_list { Vec::new().into() } else { Term::None });
        }
    };
    let texts: Option<Vec<&str>> = found.iter().map(Term::as_str).collect();
    Ok(match texts {
        _ if want_list || found.is_empty() => found.into(),
        Some(texts) if texts.len() > 1 => texts.join(",").into(),
        _ if found.len() == 1 => found.remove(0),
        _ => found.into(),
    })
}

/// Ansible tags an option with its origin, which some types do not allow.
fn check_default(call: &Call<'_>, native_name: &str) -> Result<()> {
    let is_untaggable = |value: &Term| {
        matches!(value, Term::Range(_) | Term::Blank | Term::Span(_) | Term::Zone(_)) || value.is_markup()
    };
    match call.named.iter().find(|(name, value)| name == "default" && is_untaggable(value)) {
        Some((_, value))
            if matches!(native_name, "vars" | "env" | "csvfile" | "ini") && !call.context.is_compat() =>
        {
            Err(value.mismatch("a plain value as 'default'"))
        }
        _ => Ok(()),
    }
}

/// The items of `with_NAME`.
pub fn for_loop(context: &Context, name: &str, terms: &Term, action: &str) -> Result<Vec<Term>> {
    let lookup = plugins::lookup(&context.services, name)?;
    let terms = match terms {
        Term::List(_) | Term::Range(_) => terms.items_with_faults()?,
        single => vec![single.clone()],
    };
    let call = Call::new(context, terms);
    if lookup.native_name() == "first_found" {
        let subject = ["template", "var"].into_iter().find(|subject| action.contains(subject));
        files::first_found(&call, &format!("{}s", subject.unwrap_or("file")), true)
            .map_err(|error| plugins::blame(error, "lookup", "first_found"))
    } else {
        call.first_fault().map(Term::check).transpose()?;
        lookup.run(&call)
    }
}
