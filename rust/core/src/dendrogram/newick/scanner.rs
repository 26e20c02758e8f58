//! The words of Newick text: punctuation, names and lengths, between blanks and `[comments]`.

use std::borrow::Cow;

use super::decimal::Decimal;
use crate::{Error, Result};

pub struct Scanner<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// A byte offset: after [`peek`](Self::peek), that of the next word.
    pub fn offset(&self) -> usize {
        self.at
    }

    pub fn fault(&self, offset: usize, cause: &str) -> Error {
        let before = &self.text[..offset];
        let line = before.bytes().filter(|&byte| byte == b'\n').count() + 1;
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        let position = before.chars().count();
        Error::invalid(format!(
            "Newick text, position {position} (line {line}, column {column}): {cause}"
        ))
    }

    pub fn unexpected(&self, expected: &str) -> Error {
        let found = self.text[self.at..].chars().next();
        let found = found.map_or("the end of the text".into(), |found| format!("{found:?}"));
        self.fault(self.at, &format!("expected {expected}, but found {found}"))
    }

    /// Skips to the next word and returns its first byte.
    #[inline]
    pub fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(byte) if byte.is_ascii_whitespace() => self.at += 1,
                Some(b'[') => match self.text[self.at..].find(']') {
                    Some(len) => self.at += len + 1,
                    None => return Err(self.fault(self.at, "this comment is never closed")),
                },
                next => return Ok(next.copied()),
            }
        }
    }

    #[inline]
    pub fn accept(&mut self, punctuation: u8) -> Result<bool> {
        let is_next = self.peek()? == Some(punctuation);
        self.at += usize::from(is_next);
        Ok(is_next)
    }

    pub fn name(&mut self) -> Result<Option<Cow<'a, str>>> {
        if !self.accept(b'\'')? {
            let word = self.word();
            return Ok((!word.is_empty()).then_some(word.into()));
        }
        let start = self.at;
        loop {
            let Some(len) = self.text[self.at..].find('\'') else {
                return Err(self.fault(start - 1, "this quote is never closed"));
            };
            self.at += len + 1;
            if !self.text[self.at..].starts_with('\'') {
                let name = &self.text[start..self.at - 1];
                let is_escaped = name.len() > len;
                return Ok(Some(if is_escaped {
                    name.replace("''", "'").into()
                } else {
                    name.into()
                }));
            }
            self.at += 1;
        }
    }

    /// The number after a colon, if a colon is next.
    pub fn length(&mut self) -> Result<Option<Decimal>> {
        if !self.accept(b':')? {
            return Ok(None);
        }
        self.peek()?;
        let (start, word) = (self.at, self.word());
        match Decimal::parse(word.strip_prefix(['+', '-']).unwrap_or(word)) {
            Some(length) if length.is_zero() || !word.starts_with('-') => Ok(Some(length)),
            Some(_) => Err(self.fault(start, "a branch length is negative")),
            None if word.is_empty() => Err(self.unexpected("a branch length")),
            None => {
                Err(self.fault(start, &format!("the branch length '{word:.40}' is not a number")))
            }
        }
    }

    fn word(&mut self) -> &'a str {
        let rest = &self.text[self.at..];
        let ends = |byte: u8| {
            byte.is_ascii_whitespace()
                || matches!(byte, b'(' | b')' | b'[' | b']' | b'\'' | b':' | b';' | b',')
        };
        let len = rest.bytes().position(ends).unwrap_or(rest.len());
        self.at += len;
        &rest[..len]
    }
}
