//! As much of a function's syntax as its derivative needs.

use crate::tokens::{
    code, find_outside, is_joint, is_punct, is_word, list, split_at_commas, stream, ungrouped,
    Error,
};
use proc_macro::{Delimiter, Span, TokenStream, TokenTree};

#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    Shared,
    Mutable,
    Pointer,
    Value,
}

pub struct Parameter {
    /// Its own name if it has one, `self` included.
    pub name: TokenStream,
    pub ty: TokenStream,
    /// The type of a shadow that is added to.
    pub mutable_ty: TokenStream,
    pub passing: Passing,
    pub span: Span,
}

pub struct Function {
    /// Those that a copy of the function needs too.
    pub attributes: TokenStream,
    pub visibility: TokenStream,
    pub is_unsafe: bool,
    pub name: TokenStream,
    pub generics: TokenStream,
    /// The generic types and constants, as a list of arguments.
    pub generic_arguments: TokenStream,
    pub parameters: Vec<Parameter>,
    pub result: Option<TokenStream>,
    pub bounds: TokenStream,
    /// All that follows the name.
    pub definition: TokenStream,
}

fn skip_attributes(mut tokens: &[TokenTree]) -> &[TokenTree] {
    while tokens.len() > 2 && is_punct(&tokens[0], '#') {
        tokens = &tokens[2..];
    }
    tokens
}

fn kept_attributes(tokens: &[TokenTree]) -> TokenStream {
    let is_kept = |pair: &&[TokenTree]| match &pair[1] {
        TokenTree::Group(group) => group
            .stream()
            .into_iter()
            .next()
            .is_some_and(|first| is_word(&first, "target_feature") || is_word(&first, "cfg")),
        _ => false,
    };
    tokens.chunks(2).filter(is_kept).map(stream).collect()
}

fn passing_of(ty: &[TokenTree]) -> (Passing, TokenStream) {
    let ty = ungrouped(ty);
    if is_punct(&ty[0], '*') {
        return (Passing::Pointer, code("*mut $0", &[&stream(&ty[2..])]));
    }
    if !is_punct(&ty[0], '&') {
        return (Passing::Value, stream(&ty));
    }
    let (head, target) = ty.split_at(if is_punct(&ty[1], '\'') { 3 } else { 1 });
    if is_word(&target[0], "mut") {
        return (Passing::Mutable, stream(&ty));
    }
    (Passing::Shared, code("$0 mut $1", &[&stream(head), &stream(target)]))
}

impl Parameter {
    fn parse(tokens: &[TokenTree], position: usize) -> Self {
        let tokens = skip_attributes(tokens);
        let is_colon = |i: usize| tokens.get(i).is_some_and(|token| is_punct(token, ':'));
        let opens_path = |i: usize| is_colon(i + 1) && is_joint(&tokens[i], ':');
        let colon =
            find_outside(tokens, |i| is_colon(i) && !opens_path(i) && !(i > 0 && is_colon(i - 1)));
        let pattern = &tokens[..colon.unwrap_or(tokens.len())];
        let (last, before) = pattern.split_last().expect("rustc has parsed it");
        let ty: Vec<TokenTree> = match colon {
            Some(colon) => tokens[colon + 1..].to_vec(),
            None if is_punct(&tokens[0], '&') => {
                code("$0 Self", &[&stream(before)]).into_iter().collect()
            }
            None => code("Self", &[]).into_iter().collect(),
        };
        let is_named = matches!(last, TokenTree::Ident(_)) && !is_word(last, "_");
        let name =
            if is_word(last, "self") || (is_named && before.iter().all(|t| is_word(t, "mut"))) {
                last.clone().into()
            } else {
                code(&format!("cotan_argument_{position}"), &[])
            };
        let (passing, mutable_ty) = passing_of(&ty);
        Self { name, ty: stream(&ty), mutable_ty, passing, span: last.span() }
    }
}

fn generic_arguments(generics: &[TokenTree]) -> TokenStream {
    let inner = generics.get(1..generics.len().saturating_sub(1)).unwrap_or_default();
    let names: Vec<TokenStream> = split_at_commas(stream(inner))
        .iter()
        .map(|generic| skip_attributes(generic))
        .filter(|generic| !is_punct(&generic[0], '\''))
        .map(|generic| generic[usize::from(is_word(&generic[0], "const"))].clone().into())
        .collect();
    list(&names)
}

fn result_of(arrow_and_type: &[TokenTree]) -> Option<TokenStream> {
    let ty = ungrouped(arrow_and_type.get(2..)?);
    let is_unit = matches!(&ty[..], [TokenTree::Group(group)]
        if group.delimiter() == Delimiter::Parenthesis && group.stream().is_empty());
    (!is_unit).then(|| stream(&ty))
}

impl Function {
    pub fn parse(item: TokenStream) -> Result<Self, Error> {
        let refuse = |why: &str| Error(Span::call_site(), why.to_string());
        let misplaced = || refuse("this attribute belongs on a function that has a body");
        let all = ungrouped(&item.into_iter().collect::<Vec<_>>());
        let tokens = skip_attributes(&all);
        let keyword = tokens.iter().position(|t| is_word(t, "fn")).ok_or_else(misplaced)?;
        let (qualifiers, rest) = (&tokens[..keyword], &tokens[keyword + 2..]);
        if qualifiers.iter().any(|t| is_word(t, "async")) {
            return Err(refuse(
                "cannot differentiate an async function; move the work to a plain one",
            ));
        }
        let is_group = |i: usize| matches!(rest[i], TokenTree::Group(_));
        let open = find_outside(rest, is_group).ok_or_else(misplaced)?;
        let (TokenTree::Group(parameters), [tail @ .., TokenTree::Group(_)]) =
            (&rest[open], &rest[open + 1..])
        else {
            return Err(misplaced());
        };
        let bounds = tail.iter().position(|t| is_word(t, "where")).unwrap_or(tail.len());
        let is_visibility = |t: &&TokenTree| is_word(t, "pub") || matches!(t, TokenTree::Group(_));
        let parameters = split_at_commas(parameters.stream());
        Ok(Self {
            attributes: kept_attributes(&all[..all.len() - tokens.len()]),
            visibility: qualifiers.iter().take_while(is_visibility).cloned().collect(),
            is_unsafe: qualifiers.iter().any(|t| is_word(t, "unsafe")),
            name: tokens[keyword + 1].clone().into(),
            generics: stream(&rest[..open]),
            generic_arguments: generic_arguments(&rest[..open]),
            parameters: parameters.iter().zip(0..).map(|(p, i)| Parameter::parse(p, i)).collect(),
            result: result_of(&tail[..bounds]),
            bounds: stream(&tail[bounds..]),
            definition: stream(rest),
        })
    }
}
