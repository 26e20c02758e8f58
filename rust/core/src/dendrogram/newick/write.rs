//! Writing Newick, in leaf order.

use std::fmt::Write;

use super::Lengths;
use super::decimal::Decimal;
use crate::dendrogram::Dendrogram;
use crate::runtime::{Job, memory};
use crate::{Error, Result};

impl Dendrogram {
    /// `names` has one entry per leaf. Without it the leaves go by their numbers.
    pub fn to_newick(&self, names: Option<&[&str]>, lengths: Lengths, job: &Job) -> Result<String> {
        let (n, heights) = (self.n_leaves(), self.heights());
        if heights[self.root() as usize].is_infinite() {
            return Err(Error::invalid(
                "Newick needs a finite root, but this tree's parts join only at infinity",
            ));
        }
        if names.is_some_and(|names| names.len() != n) {
            return Err(Error::invalid(format!("the {n} leaves need one name each")));
        }
        let level = |node: u32| {
            let height = Decimal::from_float(heights[node as usize]);
            if lengths == Lengths::HalfHeights { height.halved() } else { height }
        };
        // Enough for the text to double once, and for a stack as deep as the tree.
        let letters: usize = names.unwrap_or_default().iter().map(|name| name.len()).sum();
        memory::require(192 * n + 2 * letters, "the Newick text")?;
        let mut text = String::with_capacity(48 * n + letters);
        // The open nodes, each with its level and the children still to be written.
        let mut open: Vec<(Decimal, &[u32])> = Vec::new();
        let mut node = self.root();
        loop {
            job.check()?;
            while let [first, rest @ ..] = self.children(node) {
                text.push('(');
                open.push((level(node), rest));
                node = *first;
            }
            match names {
                Some(names) => write_name(names[node as usize], &mut text),
                None => _ = write!(text, "{node}"),
            }
            let mut below = Decimal::default();
            loop {
                let Some((above, rest)) = open.last_mut() else {
                    text.push(';');
                    return Ok(text);
                };
                text.push(':');
                above.minus(below).write(&mut text);
                if let Some(&next) = rest.split_off_first() {
                    text.push(',');
                    node = next;
                    break;
                }
                text.push(')');
                below = *above;
                open.pop();
            }
        }
    }
}

/// Quotes whatever a reader might alter: an underscore can become a space, and `007` a number.
fn write_name(name: &str, text: &mut String) {
    let is_plain = match name.as_bytes() {
        [b'0'] => true,
        [b'1'..=b'9', rest @ ..] => rest.iter().all(u8::is_ascii_digit),
        [first, rest @ ..] if first.is_ascii_alphabetic() => {
            rest.iter().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-'))
        }
        _ => false,
    };
    if is_plain {
        return text.push_str(name);
    }
    text.push('\'');
    for piece in name.split_inclusive('\'') {
        text.push_str(piece);
        if piece.ends_with('\'') {
            text.push('\'');
        }
    }
    text.push('\'');
}
