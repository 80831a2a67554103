//! The walk over a value and its shadow. `src/__private/shadows.rs` has its steps.
//!
//! The syntax of the type only says how deep to look. What is found there is up to rustc.

use crate::tokens::{code, is_punct, is_word, split_at_commas, stream, ungrouped};
use proc_macro::{Delimiter, TokenStream, TokenTree};

/// How many containers are looked for behind a name, which may be an alias.
const HIDDEN_LEVELS: usize = 4;
const MAX_FIELDS: usize = 8;

fn step(part: usize, inner: &TokenStream) -> TokenStream {
    code(&format!("(&&&&cotan_pair.part::<{part}>()).fit(|cotan_pair| $0)"), &[inner])
}

/// No type has this part, so it is fitted as a whole.
fn whole() -> TokenStream {
    step(MAX_FIELDS + 1, &code("false", &[]))
}

/// What a reference refers to.
pub fn target(ty: &[TokenTree]) -> Option<&[TokenTree]> {
    if !is_punct(ty.first()?, '&') {
        return None;
    }
    let rest = &ty[if is_punct(&ty[1], '\'') { 3 } else { 1 }..];
    Some(&rest[usize::from(is_word(&rest[0], "mut"))..])
}

fn contents(ty: &[TokenTree]) -> Option<&[TokenTree]> {
    let open = ty.iter().position(|token| is_punct(token, '<'))?;
    let name = ty[..open].last()?;
    let is_known = ["Vec", "Box", "Option"].iter().any(|known| is_word(name, known));
    is_known.then(|| &ty[open + 1..ty.len() - 1])
}

fn fields(inside: TokenStream) -> TokenStream {
    let has_comma = inside.clone().into_iter().any(|token| is_punct(&token, ','));
    let fields = split_at_commas(inside);
    match &fields[..] {
        [only] if !has_comma => walk(only),
        _ if fields.len() > MAX_FIELDS => whole(),
        _ => fields.iter().zip(1..).fold(code("false", &[]), |others, (field, part)| {
            code("$0 | $1", &[&others, &step(part, &walk(field))])
        }),
    }
}

/// An expression that fits `cotan_pair`, which is of type `ty`.
pub fn walk(ty: &[TokenTree]) -> TokenStream {
    let ty = ungrouped(ty);
    match &ty[..] {
        [TokenTree::Group(group)] if group.delimiter() == Delimiter::Parenthesis => {
            fields(group.stream())
        }
        [TokenTree::Group(group)] => {
            let item: Vec<_> =
                group.stream().into_iter().take_while(|t| !is_punct(t, ';')).collect();
            step(0, &walk(&item))
        }
        _ if is_float(&stream(&ty)) => code("false", &[]),
        _ => match target(&ty).or_else(|| contents(&ty)) {
            Some(inner) => step(0, &walk(inner)),
            None => (0..HIDDEN_LEVELS).fold(whole(), |inner, _| step(0, &inner)),
        },
    }
}

pub fn is_float(ty: &TokenStream) -> bool {
    matches!(ty.to_string().as_str(), "f32" | "f64")
}
