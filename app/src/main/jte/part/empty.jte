@param String title
@param String advice
<div class="empty"><b>${title}</b><p>${advice}</p></div>
