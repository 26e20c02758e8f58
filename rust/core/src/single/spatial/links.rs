//! The edges that shortlists and searches have already found, kept for later rounds.

const MEMORY_BITS: u32 = 10;

/// A pair of slots. Their key is at least `key`, and less than a step above it.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub from: u32,
    pub to: u32,
    pub key: u32,
}

/// Drops the links inside a part, and most of those that a shorter one between the same parts
/// beats.
#[inline(always)]
pub(super) fn thin_out(links: &mut Vec<Link>, key_reach: u32, part_of: impl Fn(u32) -> u32) {
    // A forgetful table will do, since links come in spatial order.
    let mut shortest = [(0u64, 0u32); 1 << MEMORY_BITS];
    let mut kept = 0;
    let all = &mut links[..];
    for at in 0..all.len() {
        let link = all[at];
        let (from, to) = (part_of(link.from), part_of(link.to));
        let pair = u64::from(from) << 32 | u64::from(to);
        let cell = &mut shortest
            [(pair.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - MEMORY_BITS)) as usize];
        let least = std::hint::select_unpredictable(cell.0 == pair, cell.1, link.key).min(link.key);
        *cell = (pair, least);
        all[kept] = link;
        kept += usize::from((from != to) & (link.key <= least + key_reach));
    }
    links.truncate(kept);
}
