"""What people look at: previews of an image, the page's files, and the HTML report."""
