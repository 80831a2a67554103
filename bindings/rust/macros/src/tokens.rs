//! Reading and writing tokens. The user's own are never turned into text, so they keep their spans.

use proc_macro::{Delimiter, Group, Literal, Spacing, Span, TokenStream, TokenTree};

pub struct Error(pub Span, pub String);

impl Error {
    pub fn into_tokens(self) -> TokenStream {
        let message = TokenTree::from(Literal::string(&self.1)).into();
        let place = |mut token: TokenTree| {
            token.set_span(self.0);
            token
        };
        let call = code("::core::compile_error! { $0 }", &[&message]);
        call.into_iter().map(place).collect()
    }
}

/// Parses `template`, and puts `parts[n]` for each `$n`.
pub fn code(template: &str, parts: &[&TokenStream]) -> TokenStream {
    substitute(template.parse().expect("a template is valid"), parts)
}

fn substitute(template: TokenStream, parts: &[&TokenStream]) -> TokenStream {
    let mut result = TokenStream::new();
    let mut tokens = template.into_iter();
    while let Some(token) = tokens.next() {
        if is_punct(&token, '$') {
            let index = tokens.next().and_then(|n| n.to_string().parse::<usize>().ok());
            result.extend(parts[index.expect("a number follows")].clone());
        } else if let TokenTree::Group(group) = token {
            let inner = Group::new(group.delimiter(), substitute(group.stream(), parts));
            result.extend([TokenTree::from(inner)]);
        } else {
            result.extend([token]);
        }
    }
    result
}

pub fn stream(tokens: &[TokenTree]) -> TokenStream {
    tokens.iter().cloned().collect()
}

/// Each with a comma after it.
pub fn list<'a>(items: impl IntoIterator<Item = &'a TokenStream>) -> TokenStream {
    items.into_iter().map(|item| code("$0,", &[item])).collect()
}

pub fn is_punct(token: &TokenTree, which: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == which)
}

pub fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident.to_string() == word)
}

/// Whether the word occurs at any depth, other than as a lifetime.
pub fn mentions(tokens: &TokenStream, word: &str) -> bool {
    let mut after_quote = false;
    tokens.clone().into_iter().any(|token| {
        let found = match &token {
            TokenTree::Group(group) => mentions(&group.stream(), word),
            other => !after_quote && is_word(other, word),
        };
        after_quote = is_punct(&token, '\'');
        found
    })
}

/// Without the invisible group that `macro_rules!` puts round a type or an item.
pub fn ungrouped(tokens: &[TokenTree]) -> Vec<TokenTree> {
    match tokens {
        [TokenTree::Group(group)] if group.delimiter() == Delimiter::None => {
            ungrouped(&group.stream().into_iter().collect::<Vec<_>>())
        }
        _ => tokens.to_vec(),
    }
}

/// The position of the first token outside angle brackets for which `is_it` holds. A closing
/// bracket counts as outside.
pub fn find_outside(tokens: &[TokenTree], is_it: impl Fn(usize) -> bool) -> Option<usize> {
    let mut depth = 0;
    (0..tokens.len()).find(|&i| {
        let is_arrow = i > 0 && is_joint(&tokens[i - 1], '-');
        depth += i32::from(is_punct(&tokens[i], '<'));
        depth -= i32::from(is_punct(&tokens[i], '>') && !is_arrow);
        depth == 0 && is_it(i)
    })
}

pub fn is_joint(token: &TokenTree, which: char) -> bool {
    matches!(token, TokenTree::Punct(p) if p.as_char() == which && p.spacing() == Spacing::Joint)
}

pub fn split_at_commas(tokens: TokenStream) -> Vec<Vec<TokenTree>> {
    let all: Vec<TokenTree> = tokens.into_iter().collect();
    let (mut rest, mut items) = (&all[..], Vec::new());
    while !rest.is_empty() {
        let end = find_outside(rest, |i| is_punct(&rest[i], ',')).unwrap_or(rest.len());
        items.push(rest[..end].to_vec());
        rest = rest.get(end + 1..).unwrap_or_default();
    }
    items
}
