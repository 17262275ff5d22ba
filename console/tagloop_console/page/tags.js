// Tags keep their spelling, and are compared without regard to case or outer spaces.

export const tagKey = (tag) => tag.trim().toLowerCase().normalize();
export const hasTag = (tags, tag) => tags.some((other) => tagKey(other) === tagKey(tag));
export const without = (tags, others) => tags.filter((tag) => !hasTag(others, tag));
export const union = (...lists) => lists.flat().filter((tag, index, all) => !hasTag(all.slice(0, index), tag));
export const toggled = (tags, tag) => (hasTag(tags, tag) ? without(tags, [tag]) : [...tags, tag]);
