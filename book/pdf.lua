-- Links to other pages of the site lead nowhere from the PDF, so they become plain text.
function Link(link)
  if not link.target:match("^https?:") and not link.target:match("^#") then
    return link.content
  end
end
